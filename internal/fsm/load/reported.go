package load

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

// OverTarget is a metric's last value, as the HPA reports it, divided by its target.
func OverTarget(h *autoscalingv2.HorizontalPodAutoscaler, metric int) (ratio float64, known bool) {
	spec, current := &h.Spec.Metrics[metric], h.Status.CurrentMetrics
	target := MetricTargets(spec)[spec.Type]
	if target == nil || len(current) != len(h.Spec.Metrics) {
		return 0, false
	}
	// A metric that could not be read keeps its place, with no value.
	value := currentValue(current[metric])
	return overTarget(value, *target), value != autoscalingv2.MetricValueStatus{}
}

func currentValue(m autoscalingv2.MetricStatus) autoscalingv2.MetricValueStatus {
	switch {
	case m.Resource != nil:
		return m.Resource.Current
	case m.ContainerResource != nil:
		return m.ContainerResource.Current
	case m.Pods != nil:
		return m.Pods.Current
	case m.Object != nil:
		return m.Object.Current
	case m.External != nil:
		return m.External.Current
	}
	return autoscalingv2.MetricValueStatus{}
}

// overTarget divides by a target, which the API server keeps above zero.
func overTarget(now autoscalingv2.MetricValueStatus, target autoscalingv2.MetricTarget) float64 {
	switch {
	case target.AverageValue != nil && now.AverageValue != nil:
		return now.AverageValue.AsApproximateFloat64() / target.AverageValue.AsApproximateFloat64()
	case target.AverageUtilization != nil && now.AverageUtilization != nil:
		return float64(*now.AverageUtilization) / float64(*target.AverageUtilization)
	case target.Value != nil && now.Value != nil:
		return now.Value.AsApproximateFloat64() / target.Value.AsApproximateFloat64()
	}
	return 0
}
