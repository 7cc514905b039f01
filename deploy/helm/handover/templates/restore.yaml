{{- /*
The hook runs after the deletion and holds the Lease, so no copy can pause an autoscaler again
and no hold has to be left behind. By then the release's account and config are gone: it brings its own.
*/}}
{{- if and .Values.restoreOnUninstall (not (include "handover.dryRun" .)) }}
{{- $coordinator := include "handover.fullname" . }}
{{- $name := printf "%s-restore" $coordinator }}
{{- $context := dict "Name" $name "Namespace" .Release.Namespace "Values" .Values "Release" .Release "Chart" .Chart "Capabilities" .Capabilities }}
{{- $before := merge (dict "Hook" (dict "weight" "-1")) $context }}
{{- if not .Values.existingServiceAccount }}
{{ include "handover.account" $before }}
---
{{- end }}
apiVersion: v1
kind: ConfigMap
{{ include "handover.metadata" $before }}
{{ include "handover.config" . }}
---
apiVersion: batch/v1
kind: Job
{{ include "handover.metadata" (merge (dict "Hook" (dict "weight" "1")) $context) }}
spec:
  backoffLimit: 3
  {{- /* Less than Helm's five minutes, so that it reports the failure. */}}
  activeDeadlineSeconds: 270
  template:
    metadata:
      labels: {{- merge (include "handover.releaseLabels" . | fromYaml) (dict "app.kubernetes.io/component" "restore") (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .Values.existingServiceAccount | default $name | quote }}
      {{- include "handover.pod" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: restore
          {{- include "handover.container" . | nindent 10 }}
          args:
            - restore
            - --no-hold
            - --lease={{ .Release.Namespace }}/{{ $coordinator }}
            - --config=/etc/handover/handover.yaml
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
          volumeMounts:
            - {name: handover-config, mountPath: /etc/handover, readOnly: true}
      volumes:
        - name: handover-config
          configMap: {name: {{ $name | quote }}}
{{- end }}
