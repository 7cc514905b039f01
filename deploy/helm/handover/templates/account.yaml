{{- if not .Values.existingServiceAccount }}
{{ include "handover.account" (dict "Name" (include "handover.fullname" .) "Values" .Values "Release" .Release "Chart" .Chart "Capabilities" .Capabilities) }}
{{- end }}
