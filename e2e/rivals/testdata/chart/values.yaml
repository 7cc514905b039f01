images: {blue: "shop:1", green: "shop:1"}
# A slot with no count here has none in its manifest.
replicas: {}
# The target of each HPA, by its name.
autoscalers: {}
minReplicas: 1
selectPolicy: ""
active: ""
# The slots that carry the declaration, in place of blue's HPA.
activeOn: []
