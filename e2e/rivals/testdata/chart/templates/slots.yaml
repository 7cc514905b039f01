{{- range $slot, $image := .Values.images }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $slot }}
  labels: {handover.dev/workload: web}
  {{- if has $slot $.Values.activeOn }}
  annotations: {handover.dev/active: {{ $.Values.active }}}
  {{- end }}
spec:
  {{- if hasKey (default dict $.Values.replicas) $slot }}
  replicas: {{ get $.Values.replicas $slot }}
  {{- end }}
  selector:
    matchLabels: {app: web, slot: {{ $slot }}}
  template:
    metadata:
      labels: {app: web, slot: {{ $slot }}}
    spec:
      containers:
      - name: app
        image: {{ quote $image }}
        readinessProbe:
          tcpSocket: {port: 80}
        resources:
          requests: {cpu: 100m}
{{- end }}
