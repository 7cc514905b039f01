package load

import (
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// reading is one pod's value of a metric, what the HPA aims at for that pod, and when it was taken.
type reading struct {
	value, target float64
	at            time.Time
	// window is the time before at over which the value is an average.
	window time.Duration
}

// sharedBy counts each pod by the part of the reading's window for which it was ready.
func (r reading) sharedBy(readySince []time.Time) (pods float64) {
	for _, since := range readySince {
		switch served := r.at.Sub(since); {
		case served >= r.window:
			pods++
		case served > 0:
			pods += float64(served) / float64(r.window)
		}
	}
	return pods
}

func readingOf(u Usage, metric int, pod *corev1.Pod) (reading, bool) {
	switch spec := u.HPA.Spec.Metrics[metric]; {
	case spec.Resource != nil:
		return resourceReading(u, pod, spec.Resource.Name, "", spec.Resource.Target)
	case spec.ContainerResource != nil:
		return resourceReading(u, pod, spec.ContainerResource.Name, spec.ContainerResource.Container, spec.ContainerResource.Target)
	case spec.Pods != nil && spec.Pods.Target.AverageValue != nil:
		for _, sample := range u.Custom[metric] {
			if sample.DescribedObject.Name == pod.Name {
				return reading{
					value: sample.Value.AsApproximateFloat64(), target: spec.Pods.Target.AverageValue.AsApproximateFloat64(),
					at: sample.Timestamp.Time, window: time.Duration(ptr.Deref(sample.WindowSeconds, 0)) * time.Second,
				}, true
			}
		}
	}
	return reading{}, false
}

// resourceReading sums over one container, or with no name over all that keep running.
func resourceReading(u Usage, pod *corev1.Pod, name corev1.ResourceName, container string, target autoscalingv2.MetricTarget) (r reading, measured bool) {
	for i := range u.Resources {
		if sample := &u.Resources[i]; sample.Name == pod.Name {
			for _, c := range sample.Containers {
				if usage, has := c.Usage[name]; has && (container == "" || c.Name == container) {
					r.value, r.at, r.window, measured = r.value+usage.AsApproximateFloat64(), sample.Timestamp.Time, sample.Window.Duration, true
				}
			}
		}
	}
	switch {
	case target.AverageValue != nil:
		r.target = target.AverageValue.AsApproximateFloat64()
	case target.AverageUtilization != nil:
		r.target = requestOf(pod, name, container) * float64(*target.AverageUtilization) / 100
	}
	return r, measured && r.target > 0
}

// requestOf is zero if a container has none, as the HPA cannot work then either.
func requestOf(pod *corev1.Pod, name corev1.ResourceName, container string) (sum float64) {
	if whole := pod.Spec.Resources; whole != nil && container == "" {
		if request, has := whole.Requests[name]; has {
			return request.AsApproximateFloat64()
		}
	}
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool { return c.RestartPolicy == nil })
	for _, c := range append(sidecars, pod.Spec.Containers...) {
		request, has := c.Resources.Requests[name]
		switch {
		case container != "" && c.Name != container:
		case !has:
			return 0
		default:
			sum += request.AsApproximateFloat64()
		}
	}
	return sum
}

// growsByItself says that a metric is of memory, which a pod takes more of as it warms up, with no more load.
func growsByItself(spec autoscalingv2.MetricSpec) bool {
	return spec.Resource != nil && spec.Resource.Name == corev1.ResourceMemory ||
		spec.ContainerResource != nil && spec.ContainerResource.Name == corev1.ResourceMemory
}
