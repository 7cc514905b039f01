package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/handover-dev/handover/internal/output/status"
)

var (
	stuckDesc        = prometheus.NewDesc("handover_rollout_stuck", "The cause of a stuck rollout, at 1.", []string{"namespace", "kind", "name", "cause"}, nil)
	rolloutStartDesc = prometheus.NewDesc("handover_rollout_start_timestamp_seconds", "When a rollout began. Only while it is rolling or stuck.", []string{"namespace", "kind", "name"}, nil)
)

func collectRollout(out chan<- prometheus.Metric, r *status.Rollout) {
	if r.State == status.Stuck && len(r.Problems) > 0 {
		out <- prometheus.MustNewConstMetric(stuckDesc, prometheus.GaugeValue, 1, r.Namespace, r.Kind, r.Name, r.Problems[0].Cause)
	}
	if (r.State == status.Stuck || r.State == status.Rolling) && !r.Since.IsZero() {
		out <- prometheus.MustNewConstMetric(rolloutStartDesc, prometheus.GaugeValue, float64(r.Since.Unix()), r.Namespace, r.Kind, r.Name)
	}
}
