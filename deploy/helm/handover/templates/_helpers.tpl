{{/* It names the coordinator and its Lease too. 50 leaves room for every suffix. */}}
{{- define "handover.fullname" -}}
{{- $name := contains "handover" .Release.Name | ternary .Release.Name (printf "%s-handover" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 50 | trimAll "-" -}}
{{- end }}

{{- define "handover.releaseLabels" -}}
app.kubernetes.io/name: handover
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "handover.labels" -}}
{{ include "handover.releaseLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The component keeps the uninstall hook's pod out of the Service. */}}
{{- define "handover.selectorLabels" -}}
{{ include "handover.releaseLabels" . }}
app.kubernetes.io/component: coordinator
{{- end }}

{{/* What the coordinator's pod shares with the hook's. */}}
{{- define "handover.pod" -}}
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "handover.container" -}}
{{- $image := .Values.image -}}
{{- $tag := $image.tag | default (.Chart.AppVersion | replace "+" "_") -}}
image: {{ empty $image.digest | ternary (printf "%s:%s" $image.repository $tag) (printf "%s@%s" $image.repository $image.digest) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
resources: {{- toYaml .Values.resources | nindent 2 }}
{{- end }}

{{- define "handover.config" -}}
data:
  handover.yaml: |
    {{- .Values.config | default dict | toYaml | nindent 4 }}
{{- end }}

{{/* Not empty in a dry run, whichever value asks for it. */}}
{{- define "handover.dryRun" -}}
{{- $dry := .Values.dryRun -}}
{{- range .Values.extraArgs -}}
{{- if regexMatch "^--dry-run(=.*)?$" . }}{{ $dry = not (regexMatch "=(0|f|F|false|FALSE|False)$" .) }}{{ end -}}
{{- end -}}
{{- if $dry }}true{{ end -}}
{{- end }}
