apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    handover.dev/on-stall: rollback
    handover.dev/steps: '[{percent: 10, approval: true}]'
    handover.dev/warm-up: 1s
spec:
  replicas: 6
  {{- with .Values.maxSurge }}
  strategy:
    rollingUpdate: {maxSurge: {{ . }}, maxUnavailable: 25%}
  {{- end }}
  {{- with .Values.minReadySeconds }}
  minReadySeconds: {{ . }}
  {{- end }}
  {{- with .Values.deadline }}
  progressDeadlineSeconds: {{ . }}
  {{- end }}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: app
        image: {{ .Values.image }}
        readinessProbe:
          tcpSocket: {port: 80}
