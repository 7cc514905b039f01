package protected

import (
	"math"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// tolerance is the HPA controller's default: it acts only on a tenth more than its target.
const tolerance = 1.1

// reading is one pod's value of a metric, what the HPA aims at for that pod, and when it was taken.
type reading struct {
	value, target float64
	at            time.Time
}

// Judge says how many pods the real load needs, if that is clearly more than count. It goes by the pods
// that are past their warm-up, and by the metrics that belong to no pod.
func Judge(u kube.Usage, count int32, warmUp time.Duration, now time.Time) (load fsm.Load) {
	for i, metric := range u.HPA.Spec.Metrics {
		var need float64
		known := true
		if metric.Object != nil || metric.External != nil {
			need, known = needOfWhole(u.HPA, i)
		} else {
			need, known = needOfPods(u, i, warmUp, now)
		}
		switch {
		case !known && u.Unread != nil:
			load.Unknown = status.Clip("Handover cannot read " + u.Unread.Error())
		case !known && (metric.Object != nil || metric.External != nil):
			load.Unknown = "the HPA has no value for one of its metrics"
		case !known:
			load.Unknown = "no pod with metrics is past its warm-up"
		case need > tolerance*float64(count):
			// Without the allowance, 10/3 of 3 pods could round up to 11.
			load.Need = max(load.Need, int32(min(math.Ceil(need-1e-9), float64(u.HPA.Spec.MaxReplicas))))
		}
	}
	return load
}

// needOfWhole takes the HPA's own word, since it goes on measuring while it is frozen.
func needOfWhole(h *autoscalingv2.HorizontalPodAutoscaler, metric int) (need float64, known bool) {
	ratio, known := kube.OverTarget(h, metric)
	return ratio * float64(h.Status.CurrentReplicas), known
}

// needOfPods lets the warm pods speak for all that shared the load when they were measured. Warm pods that
// are not above their target call for nothing, since a metric such as memory does not fall as pods are added.
func needOfPods(u kube.Usage, metric int, warmUp time.Duration, now time.Time) (need float64, known bool) {
	var used, aimed, sharing float64
	for i := range u.Pods {
		pod := &u.Pods[i]
		readySince, ready := readySince(pod)
		r, measured := readingOf(u, metric, pod)
		if !ready || !measured || readySince.After(r.at) {
			continue
		}
		// A sample may be old, so its pod must have been warm by then.
		if sharing++; !readySince.Add(warmUp).After(r.at) && !readySince.Add(warmUp).After(now) {
			used, aimed = used+r.value, aimed+r.target
		}
	}
	if aimed == 0 || used/aimed <= tolerance {
		return 0, aimed > 0
	}
	return used / aimed * sharing, true
}

// readySince rounds up, since the time in a condition is in whole seconds.
func readySince(pod *corev1.Pod) (time.Time, bool) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil {
			return c.LastTransitionTime.Add(time.Second), true
		}
	}
	return time.Time{}, false
}

func readingOf(u kube.Usage, metric int, pod *corev1.Pod) (reading, bool) {
	switch spec := u.HPA.Spec.Metrics[metric]; {
	case spec.Resource != nil:
		return resourceReading(u, pod, spec.Resource.Name, "", spec.Resource.Target)
	case spec.ContainerResource != nil:
		return resourceReading(u, pod, spec.ContainerResource.Name, spec.ContainerResource.Container, spec.ContainerResource.Target)
	case spec.Pods != nil && spec.Pods.Target.AverageValue != nil:
		for _, sample := range u.Custom[metric] {
			if sample.DescribedObject.Name == pod.Name {
				return reading{sample.Value.AsApproximateFloat64(), spec.Pods.Target.AverageValue.AsApproximateFloat64(), sample.Timestamp.Time}, true
			}
		}
	}
	return reading{}, false
}

// resourceReading sums over one container, or with no name over all that keep running.
func resourceReading(u kube.Usage, pod *corev1.Pod, name corev1.ResourceName, container string, target autoscalingv2.MetricTarget) (r reading, measured bool) {
	for i := range u.Resources {
		if sample := &u.Resources[i]; sample.Name == pod.Name {
			for _, c := range sample.Containers {
				if usage, has := c.Usage[name]; has && (container == "" || c.Name == container) {
					r.value, r.at, measured = r.value+usage.AsApproximateFloat64(), sample.Timestamp.Time, true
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
