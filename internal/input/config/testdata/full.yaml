# A config with each way to name and tune workloads.
profiles: [milvus]
milvus:
  selector: tier=search
  components:
    queryNode:
      drainStep: 2
defaults:
  maxSurge: 25%
  maxUnavailable: 1
  progressDeadline: 15m
  autoscaling: paused
workloads:
- name: web
  namespace: shop
  deployments: [blue, green]
  settle: 90s
  onStall: rollback
- name: api
  selector:
    matchLabels:
      team: payments
  groupBy:
  - app.kubernetes.io/name
