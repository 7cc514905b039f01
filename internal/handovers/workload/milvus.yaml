# The Milvus profile. `owner` is as in a rule, and milvus.go fills in each ${NAME}.
owner:
  resource: milvuses.milvus.io
  scales: true
  # The annotation alone names the active slot: rolling ids repeat, and after
  # a rollback the newer ReplicaSet is the idle one.
  active: {annotation: "milvus.io/${key}-current-group-id"}
  slotLabel: milvus.io/${component}-group-id
  rolling: {label: "milvus.io/${key}-rolling-id"}
  keepOut:
  # With any other count the operator undoes every write.
  - {field: "${scaled}.replicas", notEquals: "-1"}
  - {field: spec.components.imageUpdateMode, equals: force}
  - {field: "${spec}.hpa"}
  - {field: "${supersededBy}"}

suspend:
- {field: spec.components.paused, equals: "true"}
- {field: spec.components.enableManualMode, equals: "true"}
- {field: "${spec}.paused", equals: "true"}
- {annotation: milvus.io/pause-reconcile, equals: "true"}

# Query nodes hand their segments over one pod at a time, and may take an hour each.
defaults: {maxSurge: 100%, drainStep: 1}
drainDeadline: 90m
