{{- if not (hasKey .Values.slots .Values.active) }}
{{- fail (printf "active is %q, which is not one of the slots" .Values.active) }}
{{- end }}
{{- range $slot, $values := .Values.slots }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $slot }}
  labels:
    handover.dev/workload: {{ $.Release.Name }}
  {{- /* On one slot only, so that an upgrade changes it in one write. */}}
  {{- if eq $slot "green" }}
  annotations:
    handover.dev/active: {{ $.Release.Name }}-{{ $.Values.active }}
  {{- end }}
spec:
  # No replicas: they belong to the HPAs and to Handover, which empties the idle slot after the install.
  selector:
    matchLabels: {app: {{ $.Release.Name }}, slot: {{ $slot }}}
  template:
    metadata:
      labels: {app: {{ $.Release.Name }}, slot: {{ $slot }}}
    spec:
      containers:
      - name: app
        image: {{ quote $values.image }}
        env: {{ toJson $values.env }}
        ports: [{containerPort: 80}]
        readinessProbe:
          httpGet: {path: /, port: 80}
        resources:
          requests: {cpu: 100m}
---
# One for each slot, so that its target never changes. It leaves a slot at zero alone.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $.Release.Name }}-{{ $slot }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $.Release.Name }}-{{ $slot }}}
  minReplicas: {{ $.Values.minReplicas }}
  maxReplicas: {{ $.Values.maxReplicas }}
{{- end }}
