image: ""
maxSurge: ""
minReadySeconds: 0
