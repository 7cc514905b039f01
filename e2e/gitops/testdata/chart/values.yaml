image: ""
warmUp: 1h
selectPolicy: ""
config: ""
