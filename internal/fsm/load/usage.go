package load

import (
	"cmp"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	custommetrics "k8s.io/metrics/pkg/apis/custom_metrics/v1beta2"
	resourcemetrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// Usage is what an HPA goes by, at one moment.
type Usage struct {
	HPA  *autoscalingv2.HorizontalPodAutoscaler
	Pods []corev1.Pod
	// Resources is empty unless the HPA has a metric of a resource.
	Resources []resourcemetrics.PodMetrics
	// Custom has each metric of the type Pods, by its place in the HPA's spec.
	Custom map[int][]custommetrics.MetricValue
	// External has the total of each metric of that type, if it could be read.
	External map[int]float64
	// Unread is why some metric of pods is missing.
	Unread error
}

// MetricTargets returns the target of each source that a metric sets, by type.
func MetricTargets(m *autoscalingv2.MetricSpec) map[autoscalingv2.MetricSourceType]*autoscalingv2.MetricTarget {
	targets := map[autoscalingv2.MetricSourceType]*autoscalingv2.MetricTarget{}
	if m.Resource != nil {
		targets[autoscalingv2.ResourceMetricSourceType] = &m.Resource.Target
	}
	if m.ContainerResource != nil {
		targets[autoscalingv2.ContainerResourceMetricSourceType] = &m.ContainerResource.Target
	}
	if m.Pods != nil {
		targets[autoscalingv2.PodsMetricSourceType] = &m.Pods.Target
	}
	if m.Object != nil {
		targets[autoscalingv2.ObjectMetricSourceType] = &m.Object.Target
	}
	if m.External != nil {
		targets[autoscalingv2.ExternalMetricSourceType] = &m.External.Target
	}
	return targets
}

// HasTarget says that a metric has one source, of its type, with one target above zero.
func HasTarget(m *autoscalingv2.MetricSpec) bool {
	targets := MetricTargets(m)
	t := targets[m.Type]
	if t == nil || len(targets) > 1 {
		return false
	}
	if quantity := cmp.Or(t.AverageValue, t.Value); quantity != nil {
		return quantity.Sign() > 0
	}
	return t.AverageUtilization != nil && *t.AverageUtilization > 0 && m.External == nil
}
