package actors

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// WarmUp is how pods mislead an HPA after each time that they turn ready.
type WarmUp struct {
	// Factor multiplies their CPU and their memory.
	Factor int64
	// For counts from the time in the Ready condition, which is rounded down to a second.
	For time.Duration
}

type warmUp struct {
	WarmUp
	selector labels.Selector
	spared   map[types.UID]bool
}

// SetWarmUp applies to the pods with those labels that are created from now on. With the image
// tag "flapping" they turn ready, burn CPU and crash, again and again.
func (m *Metrics) SetWarmUp(namespace string, pods labels.Set, how WarmUp) {
	w := warmUp{how, pods.AsSelector(), map[types.UID]bool{}}
	for _, pod := range m.node.list(namespace, w.selector) {
		w.spared[pod.UID] = true
	}
	m.with(namespace, func(n *namespaceMetrics) { n.warmUps[pods.String()] = w })
}

func (w warmUp) lasts(pod *corev1.Pod, now time.Time) bool {
	return w.selector.Matches(labels.Set(pod.Labels)) && !w.spared[pod.UID] && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && now.Before(c.LastTransitionTime.Add(w.For))
	})
}

// measure gives the usage of this instant, and stamps it so.
func (m *Metrics) measure(namespace string, asked labels.Selector) []metricsv1beta1.PodMetrics {
	var loads []load
	var warmUps []warmUp
	var steady, memory int64
	m.with(namespace, func(n *namespaceMetrics) {
		loads, warmUps, steady, memory = slices.Collect(maps.Values(n.loads)), slices.Collect(maps.Values(n.warmUps)), n.steady, n.memory
	})
	ready := slices.DeleteFunc(m.node.list(namespace, labels.Everything()), func(pod *corev1.Pod) bool { return !isReady(pod) })
	now := time.Now()
	usage := map[*corev1.Pod]int64{}
	for _, l := range loads {
		sharing := slices.DeleteFunc(slices.Clone(ready), func(pod *corev1.Pod) bool { return !l.selector.Matches(labels.Set(pod.Labels)) })
		for _, pod := range sharing {
			usage[pod] += l.milliCPU / int64(len(sharing))
		}
	}
	for _, pod := range ready {
		if _, loaded := usage[pod]; !loaded && steady > 0 {
			usage[pod] = steady
		}
	}
	var items []metricsv1beta1.PodMetrics
	for pod, milliCPU := range usage {
		factor := int64(1)
		for _, w := range warmUps {
			if w.lasts(pod, now) {
				factor = w.Factor
			}
		}
		if asked.Matches(labels.Set(pod.Labels)) {
			items = append(items, podMetrics(pod, factor*milliCPU, factor*memory, now))
		}
	}
	return items
}

// podMetrics puts the whole usage on the first container.
func podMetrics(pod *corev1.Pod, milliCPU, memory int64, at time.Time) metricsv1beta1.PodMetrics {
	item := metricsv1beta1.PodMetrics{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels},
		Timestamp:  metav1.NewTime(at),
		Window:     metav1.Duration{Duration: time.Second},
	}
	for _, container := range pod.Spec.Containers {
		item.Containers = append(item.Containers, metricsv1beta1.ContainerMetrics{Name: container.Name, Usage: corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(memory, resource.BinarySI),
		}})
		milliCPU, memory = 0, 0
	}
	return item
}
