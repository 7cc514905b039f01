# To release, give the other slot the new version and name it here. To go back, name the first again.
active: blue

# Each slot has its own values, since a change to the active one would roll it in place.
slots:
  blue:
    image: nginx:1.26
    env: []
  green:
    image: nginx:1.26
    env: []

minReplicas: 3
maxReplicas: 10
