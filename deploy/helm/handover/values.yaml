# docs/reference.md explains each value.

image:
  # No image is published: build one with the Dockerfile, push it, and name it here.
  repository: handover
  # The chart's appVersion if empty.
  tag: ""
  # sha256:..., which is used in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Handover's config file; see docs/reference.md. A change applies with no restart.
config: {}

# The namespaces to watch, each through a Role. Empty is the whole cluster, through a ClusterRole.
namespaces: []
# Only Deployments, StatefulSets, DaemonSets and Jobs with these labels. With this or `namespaces`, each release is one shard.
selector: ""

# Report, and write nothing. The account then gets no right to write.
dryRun: false

# One copy leads, and the others stand by.
replicas: 1
leaseDuration: 15s
logLevel: info
port: 9847
# Host names under which the page and the API answer on the pod's address, with no login, such as that of an ingress.
# With none they answer only through a port-forward, as `handover page` makes it.
pageHosts: []
extraArgs: []

# A volume for each copy's store, in a StatefulSet. Without it the store is an emptyDir.
persistence:
  enabled: false
  size: 1Gi
  storageClass: ""

# Rights follow from `config`. These add what it cannot show.
rbac:
  # Read the kinds of Knative, OpenTelemetry, Kthena, Argo Rollouts and KubeElasti, for the guards.
  guards: true
  # Write to those kinds, for objects annotated with handover.dev/repair.
  repairs: false
  # Pause KEDA's ScaledObjects.
  keda: true
  # Read the Pods and External metrics of a protected HPA, to follow real load while it is held.
  customMetrics: true
  # Create and delete HPAs though `config` declares none. Set it while removing the last declaration.
  declaredAutoscalers: false
  extraRules: []
  # Forbid the account to change a pod template, where the cluster has ValidatingAdmissionPolicy and `namespaces` is empty.
  templatePolicy: true
# An account whose rights you grant yourself. The chart then makes no account and no role.
existingServiceAccount: ""

# Give paused autoscalers back after `helm uninstall`.
restoreOnUninstall: true

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# Alerts; docs/monitor.md and docs/reference.md explain these values.
prometheusRule:
  enabled: false
  labels: {}
  # Label matchers for Handover's series. Empty is the ServiceMonitor's job, NAMESPACE/FULLNAME.
  selector: ""
  alertLabels: {}
  runbookURL: https://github.com/handover-dev/handover/blob/main/docs/runbooks.md
  # Names of alerts to leave out.
  disabled: []
  downWithPauseFor: 2m
  noLeaderFor: 5m
  # How long a coordinator that has vanished is remembered.
  memory: 24h
  capacityFor: 5m
  stalledFor: 1m
  stalledKeepFiringFor: 2m
  rolloutStuckFor: 0s
  blindFor: 5m
  # How long the alert on a rollback fires.
  rolledBackSeconds: 900
  pausedSeconds: 1800
  # Null takes the limit off a phase.
  phaseSeconds:
    Pausing: 900
    Transferring: 7200
    Waiting: 86400
    Resuming: 900
    Draining: 21600
    Settling: 7200
    RollingBack: 7200
    Held: 86400
    Protecting: 7200
  findingFor: 10m
  rejectedFor: 15m
  copyDownFor: 15m
  startBlockedFor: 5m
  storeFor: 5m
  configFor: 5m

# ConfigMaps for Grafana's dashboard sidecar.
dashboards:
  enabled: false
  # The release's if empty.
  namespace: ""
  labels: {grafana_dashboard: "1"}
  annotations: {}

# Admits only these to the HTTP port.
networkPolicy:
  enabled: false
  # NetworkPolicy peers, such as Prometheus.
  from: []
  # Where the API server's traffic comes from, for `kubectl proxy` with `pageHosts`. Commands need none: a port-forward passes no policy.
  apiServerCIDRs: []

resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 512Mi}

# Together these meet the restricted Pod Security level.
podSecurityContext:
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}

fullnameOverride: ""
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# Empty prefers a node for each copy.
affinity: {}
# For the files that config.prometheus names.
extraVolumes: []
extraVolumeMounts: []
