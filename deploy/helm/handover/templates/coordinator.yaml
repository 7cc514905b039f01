{{- $name := include "handover.fullname" . }}
{{- $volume := .Values.persistence }}
apiVersion: apps/v1
{{- /* A store is locked by its one user, and only a StatefulSet gives each copy a lasting volume. */}}
kind: {{ $volume.enabled | ternary "StatefulSet" "Deployment" }}
metadata:
  name: {{ include "handover.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "handover.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "handover.selectorLabels" . | nindent 6 }}
  {{- if $volume.enabled }}
  serviceName: {{ $name | quote }}
  podManagementPolicy: Parallel
  {{- if semverCompare ">=1.27.0-0" .Capabilities.KubeVersion.Version }}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  {{- end }}
  volumeClaimTemplates:
    - metadata: {name: handover-store}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $volume.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $volume.size }}}
  {{- end }}
  template:
    metadata:
      labels: {{- merge (include "handover.selectorLabels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Values.existingServiceAccount | default $name | quote }}
      {{- include "handover.pod" . | nindent 6 }}
      {{- if .Values.affinity }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      {{- else }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "handover.selectorLabels" . | nindent 20 }}
      {{- end }}
      containers:
        - name: handover
          {{- include "handover.container" . | nindent 10 }}
          args:
            - run
            - --name={{ $name }}
            - --config=/etc/handover/handover.yaml
            - --state-dir=/var/lib/handover
            - --listen=:{{ .Values.port }}
            - --leader-elect-lease-duration={{ .Values.leaseDuration }}
            - --log-level={{ .Values.logLevel }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- with .Values.selector }}
            - {{ printf "--selector=%s" . | quote }}
            {{- end }}
            {{- range .Values.pageHosts }}
            - {{ printf "--page-host=%s" . | quote }}
            {{- end }}
            {{- if .Values.dryRun }}
            - --dry-run
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: HANDOVER_POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: HANDOVER_POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: handover, containerPort: {{ .Values.port }}}
          readinessProbe:
            httpGet: {path: /readyz, port: handover}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: handover}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            {{- /* No subPath, since the kubelet would never update the file. */}}
            - {name: handover-config, mountPath: /etc/handover, readOnly: true}
            - {name: handover-store, mountPath: /var/lib/handover}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: handover-config
          configMap: {name: {{ $name | quote }}}
        {{- if not $volume.enabled }}
        - name: handover-store
          emptyDir: {}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
