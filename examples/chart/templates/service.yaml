apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  # It reaches both slots.
  selector: {app: {{ .Release.Name }}}
  ports: [{port: 80}]
