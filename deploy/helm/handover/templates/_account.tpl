{{/* The metadata of an object. It takes the chart's context with .Name, .Namespace and .Hook added. */}}
{{- define "handover.metadata" -}}
metadata:
  name: {{ .Name | quote }}
  {{- with .Namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "handover.labels" . | nindent 4 }}
  {{- with .Hook }}
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: {{ .weight | quote }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
  {{- end }}
{{- end }}

{{/* A ServiceAccount called .Name, with its roles and their bindings. */}}
{{- define "handover.account" -}}
{{- $context := pick . "Values" "Release" "Chart" "Hook" -}}
{{- $roles := list -}}
{{- if not (include "handover.dryRun" .) -}}
{{- $roles = list (dict "Name" (printf "%s-lease" .Name) "Namespace" .Release.Namespace "Rules" (include "handover.leaseRules" .)) -}}
{{- end -}}
{{- range .Values.namespaces | default (list "") -}}
{{- $roles = append $roles (dict "Name" $.Name "Namespace" . "Rules" (include "handover.rules" $)) -}}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
{{ include "handover.metadata" (merge (dict "Name" .Name "Namespace" .Release.Namespace) $context) }}
{{- range $roles }}
{{- $kind := empty .Namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := include "handover.metadata" (merge (pick . "Name" "Namespace") $context) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ $metadata }}
rules: {{- .Rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .Name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.Name | quote }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- $served := .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy" }}
{{- if and $served (not .Values.namespaces) (dig "templatePolicy" true .Values.rbac) }}
---
{{ include "handover.templatePolicy" (merge (dict "Name" .Name) $context) }}
{{- end }}
{{- end }}
