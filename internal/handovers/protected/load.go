package protected

import (
	"math"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// tolerance is the HPA controller's default: it acts only on a tenth more than its target.
const tolerance = 1.1

// reading is one pod's value of a metric, what the HPA aims at for that pod, and when it was taken.
type reading struct {
	value, target float64
	at            time.Time
	// window is the time before at over which the value is an average.
	window time.Duration
}

// Judge says how many pods the real load needs, if that is clearly more than count. It goes by the pods
// that are past their warm-up, and by the metrics that belong to no pod.
func Judge(u kube.Usage, count int32, warmUp time.Duration, now time.Time) (load fsm.Load) {
	for i, metric := range u.HPA.Spec.Metrics {
		var need float64
		var known bool
		if metric.Object != nil || metric.External != nil {
			need, known = needOfWhole(u, i)
		} else {
			need, known = needOfPods(u, i, warmUp, now)
		}
		switch {
		case !known && (metric.Object != nil || metric.External != nil):
			load.Unknown = "the HPA has no value for one of its metrics"
		case !known && u.Unread != nil:
			load.Unknown = plaintext.Clip("Handover cannot read " + u.Unread.Error())
		case !known:
			load.Unknown = "no pod with metrics is past its warm-up"
		case need > tolerance*float64(count):
			// Without the allowance, 10/3 of 3 pods could round up to 11.
			load.Need = max(load.Need, int32(min(math.Ceil(need-1e-9), float64(u.HPA.Spec.MaxReplicas))))
		}
	}
	return load
}

// needOfWhole judges a metric that belongs to no pod. Without its total it takes the word of the HPA, which goes on
// measuring while it is frozen. That does not say by how many pods it divided, so this errs low: surge pods are left out.
func needOfWhole(u kube.Usage, metric int) (need float64, known bool) {
	spec := &u.HPA.Spec.Metrics[metric]
	if total, read := u.External[metric]; read {
		return total / spec.External.Target.AverageValue.AsApproximateFloat64(), true
	}
	// The HPA spreads an average over all pods, and multiplies a plain value by the ready ones.
	average := config.MetricTargets(spec)[spec.Type].AverageValue != nil
	var pods int32
	for i := range u.Pods {
		pod := &u.Pods[i]
		alive := pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded
		if _, ready := readySince(pod); ready || average && alive {
			pods++
		}
	}
	ratio, known := kube.OverTarget(u.HPA, metric)
	return ratio * float64(min(pods, u.HPA.Status.CurrentReplicas)), known
}

// needOfPods lets the warm pods speak for all that shared the load when they were measured. Warm pods that
// are not above their target call for nothing, since a metric such as memory does not fall as pods are added.
func needOfPods(u kube.Usage, metric int, warmUp time.Duration, now time.Time) (need float64, known bool) {
	var serving []time.Time
	var warm []reading
	for i := range u.Pods {
		pod := &u.Pods[i]
		since, ready := readySince(pod)
		// A pod with no sample may have gone since it was listed.
		r, measured := readingOf(u, metric, pod)
		if !ready || !measured {
			continue
		}
		serving = append(serving, since)
		// A sample may be old, so its pod must have been warm when it began.
		if !since.Add(warmUp).After(r.at.Add(-r.window)) && !since.Add(warmUp).After(now) {
			warm = append(warm, r)
		}
	}
	var used, aimed, whole float64
	for _, r := range warm {
		used, aimed, whole = used+r.value, aimed+r.target, whole+r.value*r.sharedBy(serving)
	}
	if aimed == 0 || used/aimed <= tolerance {
		return 0, aimed > 0
	}
	return whole / aimed, true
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
func resourceReading(u kube.Usage, pod *corev1.Pod, name corev1.ResourceName, container string, target autoscalingv2.MetricTarget) (r reading, measured bool) {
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
