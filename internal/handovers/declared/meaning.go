package declared

import (
	"cmp"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/fsm/load"
)

// SameMeaning says whether two specs scale alike. Quantities are compared as
// numbers, and what the API server fills in is no difference.
func SameMeaning(a, b autoscalingv2.HorizontalPodAutoscalerSpec) bool {
	a, b = complete(a), complete(b)
	if len(a.Metrics) != len(b.Metrics) {
		return false
	}
	// Some API servers store the CPU metric apart, and so return it last.
	for _, metric := range a.Metrics {
		i := slices.IndexFunc(b.Metrics, func(other autoscalingv2.MetricSpec) bool { return equality.Semantic.DeepEqual(metric, other) })
		if i < 0 {
			return false
		}
		b.Metrics = slices.Delete(b.Metrics, i, i+1)
	}
	a.Metrics, b.Metrics = nil, nil
	return equality.Semantic.DeepEqual(a, b)
}

// complete returns a copy with the defaults of autoscaling/v2.
func complete(given autoscalingv2.HorizontalPodAutoscalerSpec) autoscalingv2.HorizontalPodAutoscalerSpec {
	spec := *given.DeepCopy()
	spec.MinReplicas = cmp.Or(spec.MinReplicas, new(int32(1)))
	if len(spec.Metrics) == 0 {
		spec.Metrics = []autoscalingv2.MetricSpec{{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
			Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(80))},
		}}}
	}
	for i := range spec.Metrics {
		completeMetric(&spec.Metrics[i])
	}
	double := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}
	four := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15}
	b := cmp.Or(spec.Behavior, &autoscalingv2.HorizontalPodAutoscalerBehavior{})
	b.ScaleUp, b.ScaleDown = completeRules(b.ScaleUp, new(int32(0)), four, double), completeRules(b.ScaleDown, nil, double)
	spec.Behavior = b
	return spec
}

// completeMetric drops what a round trip through autoscaling/v1 adds.
func completeMetric(metric *autoscalingv2.MetricSpec) {
	for _, target := range load.MetricTargets(metric) {
		if target.Value != nil && target.Value.IsZero() {
			target.Value = nil
		}
	}
	var id *autoscalingv2.MetricIdentifier
	switch {
	case metric.Pods != nil:
		id = &metric.Pods.Metric
	case metric.Object != nil:
		id = &metric.Object.Metric
	case metric.External != nil:
		id = &metric.External.Metric
	default:
		return
	}
	id.Selector = cmp.Or(id.Selector, &metav1.LabelSelector{})
}

func completeRules(rules *autoscalingv2.HPAScalingRules, window *int32, policies ...autoscalingv2.HPAScalingPolicy) *autoscalingv2.HPAScalingRules {
	rules = cmp.Or(rules, &autoscalingv2.HPAScalingRules{})
	rules.StabilizationWindowSeconds = cmp.Or(rules.StabilizationWindowSeconds, window)
	rules.SelectPolicy = cmp.Or(rules.SelectPolicy, new(autoscalingv2.MaxChangePolicySelect))
	if len(rules.Policies) == 0 {
		rules.Policies = policies
	}
	return rules
}
