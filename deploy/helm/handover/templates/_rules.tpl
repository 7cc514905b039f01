{{/*
Every right on workloads. It takes .Values, and .Hook for the uninstall hook, which needs
only what a handover writes to. `make manifests` copies the result to the kustomize forms.
*/}}
{{- define "handover.ownRules" -}}
{{- $config := .Values.config | default dict -}}
{{- $rbac := .Values.rbac -}}
{{- $declares := $rbac.declaredAutoscalers -}}
{{- /* Replicas go through /scale. Patch on the Deployment itself is for records, requests and our managedFields entry,
and for the strategy, minReadySeconds, progressDeadlineSeconds and paused of one that is guarded. */ -}}
- {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, patch]}
- {apiGroups: [apps], resources: [deployments/scale, replicasets/scale], verbs: [patch]}
- {apiGroups: [apps], resources: [replicasets], verbs: [list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch, patch]}
- {apiGroups: [""], resources: [pods, services], verbs: [list, watch]}

{{- if has "milvus" ($config.profiles | default list) }}
- {apiGroups: [milvus.io], resources: [milvuses], verbs: [get, list, watch, patch]}
{{- range $component := dig "milvus" "components" dict $config }}
{{- $declares = or $declares (hasKey ($component | default dict) "autoscaler") }}
{{- end }}
{{- end }}

{{- if $rbac.keda }}
- {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, list, watch, patch]}
{{- end }}

{{- range $rule := $config.workloads }}
{{- $declares = or $declares (hasKey $rule "autoscaler") }}
{{- with $rule.service }}
- {apiGroups: [""], resources: [services], resourceNames: [{{ quote . }}], verbs: [get, patch]}
{{- end }}
{{- with $rule.owner }}
{{- $parts := required "config.workloads: an owner needs a resource" .resource | splitn "." 2 }}
{{- /* An owner is written to only to wake an operator that waits for the drain. */}}
- {apiGroups: [{{ quote $parts._1 }}], resources: [{{ quote $parts._0 }}], verbs: [get, list, watch{{ if .rolling }}, patch{{ end }}]}
{{- end }}
{{- end }}

{{- if not .Hook }}
{{- /* These are read for the reports on rollouts. */}}
- {apiGroups: [""], resources: [events], verbs: [create, patch, list, watch]}
- {apiGroups: [apps], resources: [statefulsets, daemonsets], verbs: [list, watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
{{- /* The extra pods of a step need room. */}}
- {apiGroups: [""], resources: [resourcequotas], verbs: [list]}
{{- /* While an HPA is frozen, the real load is judged by the pods that are past their warm-up. */}}
- {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
{{- if dig "customMetrics" true $rbac }}
- {apiGroups: [custom.metrics.k8s.io, external.metrics.k8s.io], resources: ["*"], verbs: [get, list]}
{{- end }}
{{- /* For the proof of a freeze, and for the condition ScaledToZero, which has to follow a release at zero replicas. */}}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers/status], verbs: [patch]}

{{- if not .Values.namespaces }}
{{- /* To see another install of this name, whose Lease is in another namespace. */}}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "handover.fullname" . | quote }}], verbs: [list, watch]}
{{- end }}

{{- if $declares }}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [create, delete]}
{{- end }}

{{- if or $rbac.guards $rbac.repairs }}
- {apiGroups: [operator.knative.dev], resources: [knativeservings, knativeeventings], verbs: [list, watch]}
- {apiGroups: [opentelemetry.io], resources: [opentelemetrycollectors], verbs: [list, watch]}
- {apiGroups: [workload.serving.volcano.sh], resources: [autoscalingpolicies, autoscalingpolicybindings, modelservings], verbs: [list, watch]}
{{- end }}

{{- /* What these have parked must not be woken, so the repair of StuckAtZero waits for this right. */}}
{{- if or $rbac.guards $rbac.repairs (dig "guards" "repair" list $config) }}
- {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list, watch]}
- {apiGroups: [elasti.truefoundry.com], resources: [elastiservices], verbs: [list, watch]}
{{- end }}

{{- /* config.guards.repair reaches only slots and their HPAs, which the rights above cover. */}}
{{- if $rbac.repairs }}
- {apiGroups: [apps], resources: [statefulsets/scale], verbs: [patch]}
- {apiGroups: [opentelemetry.io], resources: [opentelemetrycollectors, opentelemetrycollectors/scale], verbs: [patch]}
- {apiGroups: [workload.serving.volcano.sh], resources: [autoscalingpolicies, autoscalingpolicybindings], verbs: [patch]}
{{- end }}
{{- end }}
{{- end }}

{{/* Those rights, in a dry run only as far as they read, and then the user's own. */}}
{{- define "handover.rules" -}}
{{- if include "handover.dryRun" . }}
{{- $reading := list }}
{{- range $rule := include "handover.ownRules" . | fromYamlArray }}
{{- with without $rule.verbs "create" "patch" "delete" }}
{{- $reading = append $reading (set $rule "verbs" .) }}
{{- end }}
{{- end }}
{{- toYaml $reading }}
{{- else }}
{{- include "handover.ownRules" . }}
{{- end }}
{{- with .Values.rbac.extraRules }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* RBAC cannot limit a create by name. */}}
{{- define "handover.leaseRules" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "handover.fullname" . | quote }}], verbs: [get, update]}
{{- end }}
