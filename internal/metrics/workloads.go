package metrics

import (
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

func workloadDesc(name, help string, labels ...string) family {
	labels = append([]string{"namespace", "workload"}, labels...)
	return family{prometheus.NewDesc("handover_workload_"+name, help, labels, nil), labels}
}

var (
	phaseDesc      = workloadDesc("phase", "The current phase, at 1.", "phase")
	stalledDesc    = workloadDesc("stalled", "The reason of a stall, and what is wrong with its pods if that is known, at 1.", "reason", "cause")
	phaseStartDesc = workloadDesc("phase_start_timestamp_seconds", "When the current phase began.")
	progressDesc   = workloadDesc("last_progress_timestamp_seconds", "When a handover last moved forward.")
	pauseStartDesc = workloadDesc("pause_start_timestamp_seconds", "Since when there is no live autoscaler. Absent while there is one.")
	pauseEndDesc   = workloadDesc("pause_end_timestamp_seconds", "When a pause by hand expires.")
	rolledBackDesc = workloadDesc("last_rollback_timestamp_seconds", "When the last rollback ended, among the handovers that the history has.")
	desiredDesc    = workloadDesc("desired_replicas", "A slot's spec.replicas.", "slot")
	availableDesc  = workloadDesc("available_replicas", "A slot's available pods.", "slot")
	leavingDesc    = workloadDesc("terminating_replicas", "A slot's terminating pods. Only during a handover.", "slot")
	requiredDesc   = workloadDesc("required_replicas", "N, the count being handed over. Only during a handover.")
	minimumDesc    = workloadDesc("min_available_replicas", "The available pods that the slots should have between them. Only during a handover.")
	retryingDesc   = workloadDesc("retrying", "1 while a stalled handover is tried again and has got no further.")
	stepDesc       = workloadDesc("step", "The step that a handover or a guarded rollout is at, from 1.")
	rejectedDesc   = workloadDesc("rejected", "The images of a guarded Deployment's template, at 1, while that is turned back and the Deployment paused.", "version")
	gateDesc       = workloadDesc("gate_start_timestamp_seconds", "Since when a step waits for its soak, check or approval.", "approval")
	trafficDesc    = workloadDesc("traffic", "The slot that the switched Service selects, at 1.", "service", "slot")
	namedDesc      = workloadDesc("named", "The slot that is declared active or that the owner names, at 1.", "slot", "owner")
	autoscalerDesc = workloadDesc("autoscaler", "How an autoscaler stands, at 1. Only during a handover.", "kind", "name", "mode")
	findingDesc    = prometheus.NewDesc("handover_finding", "A finding, at 1.", []string{"namespace", "kind", "name", "finding"}, nil)
)

// workloadCollector makes its series afresh at each scrape, so those of a deleted
// workload go away with it.
type workloadCollector struct{ latest *status.Latest }

func (workloadCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []family{
		phaseDesc, stalledDesc, phaseStartDesc, progressDesc, pauseStartDesc, pauseEndDesc, rolledBackDesc, desiredDesc, availableDesc, leavingDesc, requiredDesc,
		minimumDesc, retryingDesc, stepDesc, gateDesc, rejectedDesc, trafficDesc, namedDesc, autoscalerDesc,
	} {
		out <- desc.Desc
	}
	for _, desc := range []*prometheus.Desc{findingDesc, stuckDesc, rolloutStateDesc, rolloutStartDesc} {
		out <- desc
	}
}

func (c workloadCollector) Collect(out chan<- prometheus.Metric) {
	list := c.latest.Unfolded(status.Filter{})
	// The protection of a pair has series of its own only while it has something to alert on.
	list.Workloads = slices.DeleteFunc(list.Workloads, func(w status.Workload) bool { return w.Pair != "" && w.Phase == machine.Steady })
	for i := range list.Workloads {
		collectWorkload(out, &list.Workloads[i])
	}
	for i := range list.Rollouts {
		collectRollout(out, &list.Rollouts[i])
	}
	same := func(a, b status.Finding) bool { return status.CompareFindings(a, b) == 0 }
	for _, f := range slices.CompactFunc(list.Findings, same) {
		out <- prometheus.MustNewConstMetric(findingDesc, prometheus.GaugeValue, 1, f.Namespace, f.Kind, f.Name, f.Finding)
	}
}

func lastRollback(handovers []record.Ending) (ended time.Time) {
	for _, h := range handovers {
		if h.Outcome == record.RolledBack && h.Ended.After(ended) {
			ended = h.Ended
		}
	}
	return ended
}

func collectWorkload(out chan<- prometheus.Metric, w *status.Workload) {
	var shared labelPairs
	gauge := func(desc family, value float64, labels ...string) {
		out <- shared.gauge(desc, value, append([]string{w.Namespace, w.Name}, labels...))
	}
	timestamp := func(desc family, at time.Time) {
		if !at.IsZero() {
			gauge(desc, float64(at.UnixMilli())/1000)
		}
	}
	gauge(phaseDesc, 1, string(w.Phase))
	if w.Stall != nil {
		gauge(stalledDesc, 1, string(w.Stall.Reason), w.Stall.Cause)
	}
	if w.Named != "" {
		gauge(namedDesc, 1, w.Named, w.Owner)
	}
	if w.RejectedVersion != "" {
		gauge(rejectedDesc, 1, w.RejectedVersion)
	}
	if w.Phase == machine.Waiting && w.Handover != nil && !w.Since.IsZero() {
		gauge(gateDesc, float64(w.Since.Unix()), strconv.FormatBool(w.Handover.Next != ""))
	}
	timestamp(phaseStartDesc, w.Since)
	timestamp(progressDesc, w.LastProgress)
	timestamp(pauseStartDesc, w.PausedSince)
	timestamp(rolledBackDesc, lastRollback(w.Handovers))
	if w.Pause != nil {
		timestamp(pauseEndDesc, w.Pause.Until)
	}
	for _, slot := range w.Slots {
		gauge(desiredDesc, float64(slot.Desired), slot.Name)
		gauge(availableDesc, float64(slot.Available), slot.Name)
		if slot.Traffic {
			gauge(trafficDesc, 1, w.Service, slot.Name)
		}
		if w.Handover != nil {
			gauge(leavingDesc, float64(slot.Terminating), slot.Name)
		}
	}
	if w.Handover != nil {
		gauge(requiredDesc, float64(w.Handover.N))
		gauge(minimumDesc, float64(w.Handover.MinAvailable))
		if w.Handover.Retrying {
			gauge(retryingDesc, 1)
		}
		if w.Handover.StepNumber > 0 {
			gauge(stepDesc, float64(w.Handover.StepNumber))
		}
		for _, a := range w.Autoscalers {
			gauge(autoscalerDesc, 1, a.Kind, a.Name, a.Mode())
		}
	}
}
