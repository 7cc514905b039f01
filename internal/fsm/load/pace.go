package load

import (
	"cmp"
	"math"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"
)

// An HPA obeys its minimum at once, so whoever raises that has to keep to the HPA's rules for scaling up.

// longestMemory is the longest period or window that an HPA may have.
const longestMemory = time.Hour

var defaultPolicies = []autoscalingv2.HPAScalingPolicy{
	{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15},
	{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15},
}

// rules are those for scaling up, as their user wrote them.
type rules struct{ autoscalingv2.HPAScalingRules }

func rulesOf(hpa *autoscalingv2.HorizontalPodAutoscaler, selectPolicy string) (r rules) {
	if b := hpa.Spec.Behavior; b != nil && b.ScaleUp != nil {
		r.HPAScalingRules = *b.ScaleUp
	}
	if len(r.Policies) == 0 {
		r.Policies = defaultPolicies
	}
	r.SelectPolicy = new(cmp.Or(autoscalingv2.ScalingPolicySelect(selectPolicy), autoscalingv2.MaxChangePolicySelect))
	return r
}

// threshold is how many times its target a metric has to exceed.
func (r rules) threshold() float64 {
	if r.Tolerance == nil {
		return 1.1
	}
	return 1 + r.Tolerance.AsApproximateFloat64()
}

// pace remembers the counts that there were, and those that the load called for.
type pace struct{ counts, wanted []countAt }

type countAt struct {
	count int32
	at    time.Time
}

func (p *pace) see(count int32, now time.Time) {
	if len(p.counts) == 0 {
		// The HPA has wanted no more until now, or there would be more.
		p.wanted = append(p.wanted, countAt{count, now})
	}
	if len(p.counts) == 0 || p.counts[len(p.counts)-1].count != count {
		p.counts = append(p.counts, countAt{count, now})
	}
	for len(p.counts) > 1 && now.Sub(p.counts[1].at) > longestMemory {
		p.counts = p.counts[1:]
	}
}

// countAgo is the first count that was seen, if that was later.
func (p *pace) countAgo(period time.Duration, now time.Time) int32 {
	for _, c := range slices.Backward(p.counts) {
		if now.Sub(c.at) >= period {
			return c.count
		}
	}
	return p.counts[0].count
}

// allow cuts a wanted count down to the lowest within the window, and then to what the policies allow.
func (p *pace) allow(wanted int32, r rules, now time.Time) int32 {
	window := time.Duration(ptr.Deref(r.StabilizationWindowSeconds, 0)) * time.Second
	p.wanted = append(slices.DeleteFunc(p.wanted, func(w countAt) bool { return now.Sub(w.at) >= window }), countAt{wanted, now})
	for _, w := range p.wanted {
		wanted = min(wanted, w.count)
	}
	var limits []int32
	for _, policy := range r.Policies {
		start := float64(p.countAgo(time.Duration(policy.PeriodSeconds)*time.Second, now))
		limit := start + float64(policy.Value)
		if policy.Type == autoscalingv2.PercentScalingPolicy {
			limit = math.Ceil(start * float64(100+int64(policy.Value)) / 100)
		}
		limits = append(limits, int32(min(limit, math.MaxInt32)))
	}
	switch *r.SelectPolicy {
	case autoscalingv2.DisabledPolicySelect:
		return 0
	case autoscalingv2.MinChangePolicySelect:
		return min(wanted, slices.Min(limits))
	}
	return min(wanted, slices.Max(limits))
}
