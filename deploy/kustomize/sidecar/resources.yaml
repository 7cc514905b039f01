# Generated from the Helm chart by `make manifests`. Do not edit.
apiVersion: v1
kind: ConfigMap
metadata:
  name: "handover"
  namespace: "handover"
  labels:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/version: "0.1.0"
data:
  handover.yaml: |
    {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "handover"
  labels:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, patch]}
  - {apiGroups: [apps], resources: [deployments/scale, replicasets/scale], verbs: [patch]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods, services], verbs: [list, watch]}
  - {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch, list, watch]}
  - {apiGroups: [apps], resources: [statefulsets, daemonsets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list]}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
  - {apiGroups: [custom.metrics.k8s.io, external.metrics.k8s.io], resources: ["*"], verbs: [get, list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers/status], verbs: [patch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: ["handover"], verbs: [list, watch]}
  - {apiGroups: [operator.knative.dev], resources: [knativeservings, knativeeventings], verbs: [list, watch]}
  - {apiGroups: [opentelemetry.io], resources: [opentelemetrycollectors], verbs: [list, watch]}
  - {apiGroups: [workload.serving.volcano.sh], resources: [autoscalingpolicies, autoscalingpolicybindings, modelservings], verbs: [list, watch]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list, watch]}
  - {apiGroups: [elasti.truefoundry.com], resources: [elastiservices], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "handover"
  labels:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "handover"}
subjects:
  - {kind: ServiceAccount, name: "handover", namespace: "handover"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "handover-lease"
  namespace: "handover"
  labels:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: ["handover"], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "handover-lease"
  namespace: "handover"
  labels:
    app.kubernetes.io/name: handover
    app.kubernetes.io/instance: "handover"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "handover-lease"}
subjects:
  - {kind: ServiceAccount, name: "handover", namespace: "handover"}
