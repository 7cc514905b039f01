apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    handover.dev/protect: "true"
    handover.dev/warm-up: {{ .Values.warmUp }}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations: {checksum/config: {{ sha256sum .Values.config }}}
    spec:
      containers:
      - name: app
        image: {{ .Values.image }}
        readinessProbe:
          tcpSocket: {port: 80}
        resources:
          requests: {cpu: 100m}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 1
  maxReplicas: 10
  {{- with .Values.selectPolicy }}
  behavior:
    scaleDown: {selectPolicy: {{ . }}}
  {{- end }}
