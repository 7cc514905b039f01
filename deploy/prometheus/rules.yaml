# Generated from the Helm chart by `make monitoring`. docs/monitor.md says how to load it.
groups:
  - name: handover
    rules:
    # When a pause ends by itself, or 0 if it is no pause by hand. It outlives the coordinator too.
    - record: workload:handover_pause:end_seconds
      expr: |
        max by (job, namespace, workload) (
          handover_workload_pause_end_timestamp_seconds{job!=""} or 0 * handover_workload_pause_start_timestamp_seconds{job!=""}
        )
    # These two remember what a dead coordinator said last. Rules of one group
    # share a time, so the two are equal if the last leader seen had a pause.
    # In this order, a death between them leaves the first one ahead.
    - record: workload:handover_pause:last_seen_seconds
      expr: time() * group by (job, namespace, workload) (handover_workload_pause_start_timestamp_seconds{job!=""})
    - record: workload:handover_rejected:last_seen_seconds
      expr: time() * group by (job, namespace, workload, version) (handover_workload_rejected{job!=""})
    - record: job:handover_leader:last_seen_seconds
      expr: time() * group by (job) (handover_leader{job!=""} == 1)

    - alert: HandoverDownWithAutoscalingPaused
      expr: |
        last_over_time(workload:handover_pause:last_seen_seconds{job!=""}[24h])
          >= ignoring (namespace, workload) group_left () last_over_time(job:handover_leader:last_seen_seconds{job!=""}[24h])
        unless on (job) handover_leader{job!=""} == 1
        unless on (job, namespace, workload) last_over_time(workload:handover_pause:end_seconds{job!=""}[24h]) > time()
      for: 2m
      labels:
        severity: critical
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handoverdownwithautoscalingpaused"
        summary: Handover is down, and left an autoscaler paused.
        description: "{{ $labels.namespace }}/{{ $labels.workload }} gets no more pods under load: Handover paused its autoscaler, and then went down. `handover restore {{ $labels.workload }} -n {{ $labels.namespace }}` turns autoscaling on again, and works while Handover is down."

    - alert: HandoverCapacityLow
      expr: |
        max by (job, namespace, workload) (
          handover_workload_min_available_replicas{job!=""}
            - sum without (slot) (handover_workload_available_replicas{job!=""})
        ) > 0
      for: 5m
      labels:
        severity: critical
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handovercapacitylow"
        summary: A workload has too few available pods while its replicas move to another Deployment.
        description: "{{ $labels.namespace }}/{{ $labels.workload }} is short of available pods by {{ $value }}. `handover status {{ $labels.workload }} -n {{ $labels.namespace }}` shows which Deployment lacks them, and why."

    # The reason is no label, since a new reason would make a new alert. The
    # last clause keeps an alert that fires from resolving in a failover.
    - alert: HandoverStalled
      expr: |
        group by (job, namespace, workload) (
          (handover_workload_stalled{job!=""} unless on (job, namespace, workload) handover_workload_rejected{job!=""})
          or (handover_workload_stalled{job!="", reason!="RolledBack"})
          or handover_workload_retrying{job!=""}
          or (
            (max_over_time(handover_workload_stalled{job!=""}[2m]) or max_over_time(handover_workload_retrying{job!=""}[2m]))
            and on (job, namespace, workload) ALERTS{alertname="HandoverStalled", alertstate="firing"}
          )
        )
      for: 1m
      labels:
        severity: warning
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handoverstalled"
        summary: Handover cannot go on with a release, or cannot protect a rollout.
        description: >-
          {{ $labels.namespace }}/{{ $labels.workload }} is stalled
          {{- with printf "handover_workload_stalled{job=%q, namespace=%q, workload=%q}" $labels.job $labels.namespace $labels.workload | query }} ({{ . | first | label "reason" }}){{ end }}.
          `handover status {{ $labels.workload }} -n {{ $labels.namespace }}` gives the cause and the next step.

    # A new leader needs a patience to call a rollout stuck. The last clause bridges that.
    - alert: HandoverRolloutStuck
      expr: |
        group by (job, namespace, kind, name, cause) (
          handover_rollout_stuck{job!=""}
          or (
            max_over_time(handover_rollout_stuck{job!=""}[2m])
            and on (job, namespace, kind, name, cause) ALERTS{alertname="HandoverRolloutStuck", alertstate="firing"}
          )
        )
      for: 0s
      labels:
        severity: warning
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handoverrolloutstuck"
        summary: "The rollout of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is stuck: {{ $labels.cause }}."
        description: "`handover explain {{ $labels.kind | toLower }}/{{ $labels.name }} -n {{ $labels.namespace }}` gives the pod, the message and the next step."

    - alert: HandoverAutoscalerBlind
      expr: group by (job, namespace, kind, name) (handover_finding{job!="", finding="AutoscalerBlind"})
      for: 5m
      labels:
        severity: warning
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handoverautoscalerblind"
        summary: "The autoscaler {{ $labels.namespace }}/{{ $labels.name }} cannot compute a replica count."
        description: "What it scales gets no more pods under load. `handover explain hpa/{{ $labels.name }} -n {{ $labels.namespace }}` says what it lacks."

    # It looks back, so that it lasts while no copy leads.
    - alert: HandoverRolledBack
      expr: |
        time() - max by (job, namespace, workload) (
          max_over_time(handover_workload_last_rollback_timestamp_seconds{job!=""}[900s])
        ) < 900
      labels:
        severity: warning
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handoverrolledback"
        summary: "A release of {{ $labels.namespace }}/{{ $labels.workload }} was rolled back."
        description: "It is back on its earlier version. `handover history {{ $labels.workload }} -n {{ $labels.namespace }}` gives the versions and the cause."

    # The pause outlasts the coordinator, and so does this.
    - alert: HandoverDeploymentPaused
      expr: |
        last_over_time(workload:handover_rejected:last_seen_seconds{job!=""}[24h])
          >= ignoring (namespace, workload, version) group_left () last_over_time(job:handover_leader:last_seen_seconds{job!=""}[24h])
      for: 15m
      labels:
        severity: warning
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handoverdeploymentpaused"
        summary: "Handover has turned {{ $labels.version }} back, and keeps {{ $labels.namespace }}/{{ $labels.workload }} paused."
        description: "The earlier version serves, while the Deployment still has the rejected template. Deploy a fix or the earlier version. `handover status {{ $labels.workload }} -n {{ $labels.namespace }}` gives the cause."

    - alert: HandoverPhaseTooLong
      expr: |
        max by (job, namespace, workload, phase) (
          handover_workload_phase{job!="", phase="Draining"} * ignoring (phase) group_left ()
            (time() - handover_workload_phase_start_timestamp_seconds{job!=""}) > 21600
          or handover_workload_phase{job!="", phase="Held"} * ignoring (phase) group_left ()
            (time() - handover_workload_phase_start_timestamp_seconds{job!=""}) > 86400
          or handover_workload_phase{job!="", phase="Pausing"} * ignoring (phase) group_left ()
            (time() - handover_workload_phase_start_timestamp_seconds{job!=""}) > 900
          or handover_workload_phase{job!="", phase="Protecting"} * ignoring (phase) group_left ()
            (time() - handover_workload_phase_start_timestamp_seconds{job!=""}) > 7200
          or handover_workload_phase{job!="", phase="Resuming"} * ignoring (phase) group_left ()
            (time() - handover_workload_phase_start_timestamp_seconds{job!=""}) > 900
          or handover_workload_phase{job!="", phase="RollingBack"} * ignoring (phase) group_left ()
            (time() - handover_workload_phase_start_timestamp_seconds{job!=""}) > 7200
          or handover_workload_phase{job!="", phase="Settling"} * ignoring (phase) group_left ()
            (time() - handover_workload_phase_start_timestamp_seconds{job!=""}) > 7200
          or handover_workload_phase{job!="", phase="Transferring"} * ignoring (phase) group_left ()
            (time() - handover_workload_phase_start_timestamp_seconds{job!=""}) > 7200
          or handover_workload_phase{job!="", phase="Waiting"} * ignoring (phase) group_left ()
            (time() - handover_workload_phase_start_timestamp_seconds{job!=""}) > 86400
        )
      labels:
        severity: warning
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handoverphasetoolong"
        summary: A release or a protected rollout is taking too long.
        description: "{{ $labels.namespace }}/{{ $labels.workload }} has been {{ $labels.phase }} for {{ $value | humanizeDuration }}{{ with printf `handover_workload_step{job=%q, namespace=%q, workload=%q}` $labels.job $labels.namespace $labels.workload | query }}, at step {{ . | first | value }}{{ end }}. `handover status {{ $labels.workload }} -n {{ $labels.namespace }}` says what it waits for."

    # A pause by hand ends on time, and a protection or scale-up-only follows real load. The window covers the write that ends each.
    - alert: HandoverAutoscalingPausedTooLong
      expr: |
        time() - min by (job, namespace, workload) (handover_workload_pause_start_timestamp_seconds{job!=""}) > 1800
        unless on (job, namespace, workload) (
          handover_workload_phase{job!="", phase=~"Paused|Protecting"}
          or max_over_time(handover_workload_phase{job!="", phase=~"Paused|Protecting"}[2m])
          or max_over_time(handover_workload_autoscaler{job!="", mode="scale-up-only"}[2m])
        )
      labels:
        severity: warning
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handoverautoscalingpausedtoolong"
        summary: Autoscaling has been paused for too long.
        description: "The autoscaler of {{ $labels.namespace }}/{{ $labels.workload }} has been paused for {{ $value | humanizeDuration }}, so it gets no more pods under load. `handover hold {{ $labels.workload }} -n {{ $labels.namespace }}` stops the release where it is, and turns autoscaling on again."

    - alert: HandoverFinding
      expr: group by (job, namespace, kind, name, finding) (handover_finding{job!="", finding!="AutoscalerBlind"})
      for: 10m
      labels:
        severity: warning
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handoverfinding"
        summary: Handover has found a fault in how something is scaled.
        description: "{{ $labels.finding }} on {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}. `handover status{{ with $labels.namespace }} -n {{ . }}{{ end }}` says what is wrong and how to fix it."

    - alert: HandoverNoLeader
      expr: |
        group by (job) (handover_leader{job!=""} or last_over_time(job:handover_leader:last_seen_seconds{job!=""}[24h]))
          unless on (job) handover_leader{job!=""} == 1
        or on () absent(handover_leader{job!=""})
      for: 5m
      labels:
        severity: warning
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handovernoleader"
        summary: Handover is down, or none of its pods is the leader.
        description: "Prometheus sees no leader{{ with $labels.job }} in the job {{ . }}{{ end }}. Releases that Handover runs stand still, and stuck rollouts are not reported. `kubectl get pods -A -o wide -l app.kubernetes.io/name=handover` shows its pods."

    - alert: HandoverCopyDown
      expr: up{job!=""} == 0 and on (job) handover_leader{job!=""} == 1
      for: 15m
      labels:
        severity: warning
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handovercopydown"
        summary: A standby pod of Handover is down.
        description: "{{ $labels.instance }} does not answer. Another pod is the leader, so work goes on. `kubectl get pods -A -o wide -l app.kubernetes.io/name=handover` shows both."

    - alert: HandoverStartBlocked
      expr: handover_start_blocked{job!=""} == 1
      for: 5m
      labels:
        severity: warning
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handoverstartblocked"
        summary: A sidecar of Handover cannot start.
        description: "{{ $labels.instance }} keeps failing at the step {{ $labels.step }} of its start, while its pod looks healthy. The log of its container handover ends with the error."

    # A file that is set aside at the start shows as a counter that begins at 1, with no increase.
    - alert: HandoverStoreFailing
      expr: |
        handover_store_healthy{job!=""} == 0
        or increase(handover_store_set_aside_total{job!=""}[1h]) > 0
        or (handover_store_set_aside_total{job!=""} > 0 and time() - process_start_time_seconds{job!=""} < 3600)
      for: 5m
      labels:
        severity: warning
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handoverstorefailing"
        summary: Handover cannot write its state file, or found it damaged.
        description: "{{ $labels.instance }} cannot save to its volume, or replaced a damaged state file in the last hour. Releases go on, but their history may be lost. `handover status -A` gives the error while saving fails."

    - alert: HandoverConfigFailing
      expr: min by (job) (handover_config_healthy{job!=""}) == 0
      for: 5m
      labels:
        severity: warning
      annotations:
        runbook_url: "https://github.com/handover-dev/handover/blob/main/docs/runbooks.md#handoverconfigfailing"
        summary: Handover cannot use its config file.
        description: "The latest config of {{ $labels.job }} is not in effect, and a restart would fail on it. Handover's log names the faulty line."
