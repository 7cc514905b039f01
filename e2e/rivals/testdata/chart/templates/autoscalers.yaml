{{- range $name, $slot := .Values.autoscalers }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  {{- if and $.Values.active (eq $slot "blue") (not $.Values.activeOn) }}
  annotations: {handover.dev/active: {{ $.Values.active }}}
  {{- end }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $slot }}}
  {{- with $.Values.minReplicas }}
  minReplicas: {{ . }}
  {{- end }}
  maxReplicas: 10
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 1
      {{- with $.Values.selectPolicy }}
      selectPolicy: {{ . }}
      {{- end }}
{{- end }}
