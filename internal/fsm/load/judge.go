// Package load tells real load from the warm-up of new pods, while an autoscaler is held.
package load

import (
	"math"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Judge follows one autoscaler from measurement to measurement. The zero value is ready for use.
type Judge struct {
	pods pods
	pace pace
}

// Next says how many pods the autoscaler would ask for now if no pod misled it, where that is more than there are.
func (j *Judge) Next(u Usage, terms machine.Measurement, now time.Time) (load machine.Load) {
	rules := rulesOf(u.HPA, terms.ScaleUp)
	j.pods.see(u.Pods, now)
	wanted, judged := terms.Count, false
	load.Warm, load.Blind = true, u.Unread != nil
	for i, metric := range u.HPA.Spec.Metrics {
		var need float64
		var known bool
		if metric.Object != nil || metric.External != nil {
			need, known = needOfWhole(u, i, terms.Count)
			load.Blind = load.Blind || !known
		} else {
			var warm bool
			need, known, warm = j.pods.need(u, i, terms, rules.threshold(), now)
			load.Warm, load.Blind = load.Warm && warm, load.Blind || !j.pods.measured.Has(i)
		}
		if need > rules.threshold()*float64(terms.Count) {
			// Without the allowance, 10/3 of 3 pods could round up to 11.
			wanted = max(wanted, int32(min(math.Ceil(need-1e-9), float64(u.HPA.Spec.MaxReplicas))))
		}
		if judged = judged || known || need > 0; !known {
			load.Unknown = whyUnknown(u, metric)
		}
	}
	if j.pace.see(terms.Count, now); judged {
		if allowed := j.pace.allow(wanted, rules, now); allowed > terms.Count {
			load.Need = allowed
		}
	}
	return load
}

func whyUnknown(u Usage, metric autoscalingv2.MetricSpec) string {
	switch {
	case metric.Object != nil || metric.External != nil:
		return "the HPA has no value for one of its metrics"
	case u.Unread != nil:
		return plaintext.Clip("Handover cannot read " + u.Unread.Error())
	case growsByItself(metric):
		return "no pod with metrics is past its warm-up"
	}
	return "no pod with metrics is past its warm-up; any rise in their use counts as load, which may add a pod too many"
}

// needOfWhole judges a metric that belongs to no pod. Without its total it takes the word of the HPA, which goes on
// measuring while it is frozen. That does not say by how many pods it divided, so this errs low: surge pods are left out.
func needOfWhole(u Usage, metric int, count int32) (need float64, known bool) {
	spec := &u.HPA.Spec.Metrics[metric]
	// The HPA spreads an average over all pods, and multiplies a plain value by the ready ones.
	target := MetricTargets(spec)[spec.Type]
	average := target.AverageValue != nil
	total, read := u.External[metric]
	if read && average {
		return total / target.AverageValue.AsApproximateFloat64(), true
	}
	var pods int32
	for i := range u.Pods {
		pod := &u.Pods[i]
		if ready, _ := readiness(pod); isAlive(pod) && (ready || average) {
			pods++
		}
	}
	ratio, known := OverTarget(u.HPA, metric)
	if read {
		ratio, known = total/target.Value.AsApproximateFloat64(), true
	}
	if average {
		count = u.HPA.Status.CurrentReplicas
	}
	return ratio * float64(min(pods, count)), known
}
