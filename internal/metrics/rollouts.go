package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/handover-dev/handover/internal/output/status"
)

var (
	stuckDesc        = prometheus.NewDesc("handover_rollout_stuck", "The cause of a stuck rollout, at 1.", []string{"namespace", "kind", "name", "cause"}, nil)
	rolloutStateDesc = prometheus.NewDesc("handover_rollout_state", "The state of a rollout that is not complete, and its first cause if it has one, at 1.", []string{"namespace", "kind", "name", "state", "cause"}, nil)
	rolloutStartDesc = prometheus.NewDesc("handover_rollout_start_timestamp_seconds", "When a rollout began. Only while it is rolling or stuck.", []string{"namespace", "kind", "name"}, nil)
)

func collectRollout(out chan<- prometheus.Metric, r *status.Rollout) {
	var cause string
	if len(r.Problems) > 0 {
		cause = r.Problems[0].Cause
	}
	out <- prometheus.MustNewConstMetric(rolloutStateDesc, prometheus.GaugeValue, 1, r.Namespace, r.Kind, r.Name, string(r.State), cause)
	if r.State == status.Stuck && cause != "" {
		out <- prometheus.MustNewConstMetric(stuckDesc, prometheus.GaugeValue, 1, r.Namespace, r.Kind, r.Name, cause)
	}
	if (r.State == status.Stuck || r.State == status.Rolling) && !r.Since.IsZero() {
		out <- prometheus.MustNewConstMetric(rolloutStartDesc, prometheus.GaugeValue, float64(r.Since.Unix()), r.Namespace, r.Kind, r.Name)
	}
}
