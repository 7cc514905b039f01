{{- /* It ends every alert. */}}
{{- define "handover.alertEnd" }}
        labels: {{- dict "severity" .severity | merge (dict) .rules.alertLabels | toYaml | nindent 10 }}
        annotations:
          runbook_url: {{ printf "%s#%s" .rules.runbookURL (lower .name) | quote }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
{{- $r := .Values.prometheusRule }}
{{- $ours := $r.selector | default (printf "job=\"%s/%s\"" .Release.Namespace (include "handover.fullname" .)) }}
{{- $workload := "{{ $labels.namespace }}/{{ $labels.workload }}" }}
{{- $status := "`handover status {{ $labels.workload }} -n {{ $labels.namespace }}`" }}
{{- $pods := "`kubectl get pods -A -o wide -l app.kubernetes.io/name=handover`" }}
{{- $led := printf "last_over_time(job:handover_leader:last_seen_seconds{%s}[%s])" $ours $r.memory }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "handover.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "handover.labels" . | fromYaml | merge (dict) $r.labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: handover
      rules:
      # When a pause ends by itself, or 0 if it is no pause by hand. It outlives the coordinator too.
      - record: workload:handover_pause:end_seconds
        expr: |
          max by (job, namespace, workload) (
            handover_workload_pause_end_timestamp_seconds{ {{- $ours -}} } or 0 * handover_workload_pause_start_timestamp_seconds{ {{- $ours -}} }
          )
      # These two remember what a dead coordinator said last. Rules of one group
      # share a time, so the two are equal if the last leader seen had a pause.
      # In this order, a death between them leaves the first one ahead.
      - record: workload:handover_pause:last_seen_seconds
        expr: time() * group by (job, namespace, workload) (handover_workload_pause_start_timestamp_seconds{ {{- $ours -}} })
      - record: workload:handover_rejected:last_seen_seconds
        expr: time() * group by (job, namespace, workload, version) (handover_workload_rejected{ {{- $ours -}} })
      - record: job:handover_leader:last_seen_seconds
        expr: time() * group by (job) (handover_leader{ {{- $ours -}} } == 1)

      {{- $name := "HandoverDownWithAutoscalingPaused" }}
      {{- if not (has $name $r.disabled) }}

      - alert: {{ $name }}
        expr: |
          last_over_time(workload:handover_pause:last_seen_seconds{ {{- $ours -}} }[{{ $r.memory }}])
            >= ignoring (namespace, workload) group_left () {{ $led }}
          unless on (job) handover_leader{ {{- $ours -}} } == 1
          unless on (job, namespace, workload) last_over_time(workload:handover_pause:end_seconds{ {{- $ours -}} }[{{ $r.memory }}]) > time()
        for: {{ $r.downWithPauseFor }}
        {{- template "handover.alertEnd" dict "name" $name "severity" "critical" "rules" $r }}
          summary: Handover is down, and left an autoscaler paused.
          description: {{ printf "%s gets no more pods under load: Handover paused its autoscaler, and then went down. `handover restore {{ $labels.workload }} -n {{ $labels.namespace }}` turns autoscaling on again, and works while Handover is down." $workload | quote }}
      {{- end }}

      {{- $name = "HandoverCapacityLow" }}
      {{- if not (has $name $r.disabled) }}

      - alert: {{ $name }}
        expr: |
          max by (job, namespace, workload) (
            handover_workload_min_available_replicas{ {{- $ours -}} }
              - sum without (slot) (handover_workload_available_replicas{ {{- $ours -}} })
          ) > 0
        for: {{ $r.capacityFor }}
        {{- template "handover.alertEnd" dict "name" $name "severity" "critical" "rules" $r }}
          summary: A workload has too few available pods while its replicas move to another Deployment.
          description: {{ printf "%s is short of available pods by {{ $value }}. %s shows which Deployment lacks them, and why." $workload $status | quote }}
      {{- end }}

      {{- $name = "HandoverStalled" }}
      {{- if not (has $name $r.disabled) }}

      # The reason is no label, since a new reason would make a new alert. The
      # last clause keeps an alert that fires from resolving in a failover.
      - alert: {{ $name }}
        expr: |
          group by (job, namespace, workload) (
            (handover_workload_stalled{ {{- $ours -}} } unless on (job, namespace, workload) handover_workload_rejected{ {{- $ours -}} })
            or (handover_workload_stalled{ {{- $ours }}, reason!="RolledBack"})
            or handover_workload_retrying{ {{- $ours -}} }
            or (
              (max_over_time(handover_workload_stalled{ {{- $ours -}} }[{{ $r.stalledKeepFiringFor }}]) or max_over_time(handover_workload_retrying{ {{- $ours -}} }[{{ $r.stalledKeepFiringFor }}]))
              and on (job, namespace, workload) ALERTS{alertname="{{ $name }}", alertstate="firing"}
            )
          )
        for: {{ $r.stalledFor }}
        {{- template "handover.alertEnd" dict "name" $name "severity" "warning" "rules" $r }}
          summary: Handover cannot go on with a release, or cannot protect a rollout.
          description: >-
            {{ $workload }} is stalled
            {{ `{{- with printf "handover_workload_stalled{job=%q, namespace=%q, workload=%q}" $labels.job $labels.namespace $labels.workload | query }} ({{ . | first | label "reason" }}){{ end }}` }}.
            {{ $status }} gives the cause and the next step.
      {{- end }}

      {{- $name = "HandoverRolloutStuck" }}
      {{- if not (has $name $r.disabled) }}

      # A new leader needs a patience to call a rollout stuck. The last clause bridges that.
      - alert: {{ $name }}
        expr: |
          group by (job, namespace, kind, name, cause) (
            handover_rollout_stuck{ {{- $ours -}} }
            or (
              max_over_time(handover_rollout_stuck{ {{- $ours -}} }[{{ $r.stalledKeepFiringFor }}])
              and on (job, namespace, kind, name, cause) ALERTS{alertname="{{ $name }}", alertstate="firing"}
            )
          )
        for: {{ $r.rolloutStuckFor }}
        {{- template "handover.alertEnd" dict "name" $name "severity" "warning" "rules" $r }}
          summary: {{ "The rollout of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is stuck: {{ $labels.cause }}." | quote }}
          description: {{ "`handover explain {{ $labels.kind | toLower }}/{{ $labels.name }} -n {{ $labels.namespace }}` gives the pod, the message and the next step." | quote }}
      {{- end }}

      {{- $name = "HandoverAutoscalerBlind" }}
      {{- $blind := not (has $name $r.disabled) }}
      {{- if $blind }}

      - alert: {{ $name }}
        expr: group by (job, namespace, kind, name) (handover_finding{ {{- $ours }}, finding="AutoscalerBlind"})
        for: {{ $r.blindFor }}
        {{- template "handover.alertEnd" dict "name" $name "severity" "warning" "rules" $r }}
          summary: {{ "The autoscaler {{ $labels.namespace }}/{{ $labels.name }} cannot compute a replica count." | quote }}
          description: {{ "What it scales gets no more pods under load. `handover explain hpa/{{ $labels.name }} -n {{ $labels.namespace }}` says what it lacks." | quote }}
      {{- end }}

      {{- $name = "HandoverRolledBack" }}
      {{- if not (has $name $r.disabled) }}

      # It looks back, so that it lasts while no copy leads.
      - alert: {{ $name }}
        expr: |
          time() - max by (job, namespace, workload) (
            max_over_time(handover_workload_last_rollback_timestamp_seconds{ {{- $ours -}} }[{{ $r.rolledBackSeconds | int64 }}s])
          ) < {{ $r.rolledBackSeconds | int64 }}
        {{- template "handover.alertEnd" dict "name" $name "severity" "warning" "rules" $r }}
          summary: {{ printf "A release of %s was rolled back." $workload | quote }}
          description: {{ "It is back on its earlier version. `handover history {{ $labels.workload }} -n {{ $labels.namespace }}` gives the versions and the cause." | quote }}
      {{- end }}

      {{- $name = "HandoverDeploymentPaused" }}
      {{- if not (has $name $r.disabled) }}

      # The pause outlasts the coordinator, and so does this.
      - alert: {{ $name }}
        expr: |
          last_over_time(workload:handover_rejected:last_seen_seconds{ {{- $ours -}} }[{{ $r.memory }}])
            >= ignoring (namespace, workload, version) group_left () {{ $led }}
        for: {{ $r.rejectedFor }}
        {{- template "handover.alertEnd" dict "name" $name "severity" "warning" "rules" $r }}
          summary: {{ printf "Handover has turned {{ $labels.version }} back, and keeps %s paused." $workload | quote }}
          description: {{ printf "The earlier version serves, while the Deployment still has the rejected template. Deploy a fix or the earlier version. %s gives the cause." $status | quote }}
      {{- end }}

      {{- $name = "HandoverPhaseTooLong" }}
      {{- if and $r.phaseSeconds (not (has $name $r.disabled)) }}

      - alert: {{ $name }}
        expr: |
          max by (job, namespace, workload, phase) (
          {{- range $i, $phase := keys $r.phaseSeconds | sortAlpha }}
            {{ if $i }}or {{ end }}handover_workload_phase{ {{- $ours }}, phase="{{ $phase }}"} * ignoring (phase) group_left ()
              (time() - handover_workload_phase_start_timestamp_seconds{ {{- $ours -}} }) > {{ get $r.phaseSeconds $phase | int64 }}
          {{- end }}
          )
        {{- template "handover.alertEnd" dict "name" $name "severity" "warning" "rules" $r }}
          summary: A release or a protected rollout is taking too long.
          description: {{ printf "%s has been {{ $labels.phase }} for {{ $value | humanizeDuration }}{{ with printf `handover_workload_step{job=%%q, namespace=%%q, workload=%%q}` $labels.job $labels.namespace $labels.workload | query }}, at step {{ . | first | value }}{{ end }}. %s says what it waits for." $workload $status | quote }}
      {{- end }}

      {{- $name = "HandoverAutoscalingPausedTooLong" }}
      {{- if not (has $name $r.disabled) }}

      # A pause by hand ends on time, and a protection or scale-up-only follows real load. The window covers the write that ends each.
      - alert: {{ $name }}
        expr: |
          time() - min by (job, namespace, workload) (handover_workload_pause_start_timestamp_seconds{ {{- $ours -}} }) > {{ $r.pausedSeconds | int64 }}
          unless on (job, namespace, workload) (
            handover_workload_phase{ {{- $ours }}, phase=~"Paused|Protecting"}
            or max_over_time(handover_workload_phase{ {{- $ours }}, phase=~"Paused|Protecting"}[2m])
            or max_over_time(handover_workload_autoscaler{ {{- $ours }}, mode="scale-up-only"}[2m])
          )
        {{- template "handover.alertEnd" dict "name" $name "severity" "warning" "rules" $r }}
          summary: Autoscaling has been paused for too long.
          description: {{ printf "The autoscaler of %s has been paused for {{ $value | humanizeDuration }}, so it gets no more pods under load. `handover hold {{ $labels.workload }} -n {{ $labels.namespace }}` stops the release where it is, and turns autoscaling on again." $workload | quote }}
      {{- end }}

      {{- $name = "HandoverFinding" }}
      {{- if not (has $name $r.disabled) }}

      - alert: {{ $name }}
        expr: group by (job, namespace, kind, name, finding) (handover_finding{ {{- $ours }}{{ if $blind }}, finding!="AutoscalerBlind"{{ end -}} })
        for: {{ $r.findingFor }}
        {{- template "handover.alertEnd" dict "name" $name "severity" "warning" "rules" $r }}
          summary: Handover has found a fault in how something is scaled.
          description: {{ "{{ $labels.finding }} on {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}. `handover status{{ with $labels.namespace }} -n {{ . }}{{ end }}` says what is wrong and how to fix it." | quote }}
      {{- end }}

      {{- $name = "HandoverNoLeader" }}
      {{- if not (has $name $r.disabled) }}

      - alert: {{ $name }}
        expr: |
          group by (job) (handover_leader{ {{- $ours -}} } or {{ $led }})
            unless on (job) handover_leader{ {{- $ours -}} } == 1
          or on () absent(handover_leader{ {{- $ours -}} })
        for: {{ $r.noLeaderFor }}
        {{- template "handover.alertEnd" dict "name" $name "severity" "warning" "rules" $r }}
          summary: Handover is down, or none of its pods is the leader.
          description: {{ printf "Prometheus sees no leader{{ with $labels.job }} in the job {{ . }}{{ end }}. Releases that Handover runs stand still, and stuck rollouts are not reported. %s shows its pods." $pods | quote }}
      {{- end }}

      {{- $name = "HandoverCopyDown" }}
      {{- if not (has $name $r.disabled) }}

      - alert: {{ $name }}
        expr: up{ {{- $ours -}} } == 0 and on (job) handover_leader{ {{- $ours -}} } == 1
        for: {{ $r.copyDownFor }}
        {{- template "handover.alertEnd" dict "name" $name "severity" "warning" "rules" $r }}
          summary: A standby pod of Handover is down.
          description: {{ printf "{{ $labels.instance }} does not answer. Another pod is the leader, so work goes on. %s shows both." $pods | quote }}
      {{- end }}

      {{- $name = "HandoverStartBlocked" }}
      {{- if not (has $name $r.disabled) }}

      - alert: {{ $name }}
        expr: handover_start_blocked{ {{- $ours -}} } == 1
        for: {{ $r.startBlockedFor }}
        {{- template "handover.alertEnd" dict "name" $name "severity" "warning" "rules" $r }}
          summary: A sidecar of Handover cannot start.
          description: {{ "{{ $labels.instance }} keeps failing at the step {{ $labels.step }} of its start, while its pod looks healthy. The log of its container handover ends with the error." | quote }}
      {{- end }}

      {{- $name = "HandoverStoreFailing" }}
      {{- if not (has $name $r.disabled) }}

      # A file that is set aside at the start shows as a counter that begins at 1, with no increase.
      - alert: {{ $name }}
        expr: |
          handover_store_healthy{ {{- $ours -}} } == 0
          or increase(handover_store_set_aside_total{ {{- $ours -}} }[1h]) > 0
          or (handover_store_set_aside_total{ {{- $ours -}} } > 0 and time() - process_start_time_seconds{ {{- $ours -}} } < 3600)
        for: {{ $r.storeFor }}
        {{- template "handover.alertEnd" dict "name" $name "severity" "warning" "rules" $r }}
          summary: Handover cannot write its state file, or found it damaged.
          description: {{ "{{ $labels.instance }} cannot save to its volume, or replaced a damaged state file in the last hour. Releases go on, but their history may be lost. `handover status -A` gives the error while saving fails." | quote }}
      {{- end }}

      {{- $name = "HandoverConfigFailing" }}
      {{- if not (has $name $r.disabled) }}

      - alert: {{ $name }}
        expr: min by (job) (handover_config_healthy{ {{- $ours -}} }) == 0
        for: {{ $r.configFor }}
        {{- template "handover.alertEnd" dict "name" $name "severity" "warning" "rules" $r }}
          summary: Handover cannot use its config file.
          description: {{ "The latest config of {{ $labels.job }} is not in effect, and a restart would fail on it. Handover's log names the faulty line." | quote }}
      {{- end }}
{{- end }}
