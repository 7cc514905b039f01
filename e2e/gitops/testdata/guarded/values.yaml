image: ""
maxSurge: ""
minReadySeconds: 0
deadline: 0
