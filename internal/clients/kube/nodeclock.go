package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// leastSkew is more than rounding and an ordinary drift explain.
	leastSkew = 5 * time.Second
	// longestQuietWrite is how long after a container's end the kubelet may report its back-off.
	longestQuietWrite = 20 * time.Second
)

// withServerClock corrects the status of a pod whose node's clock is ahead, which shows as a time that is later than the write which brought it.
func withServerClock(p *corev1.Pod) *corev1.Pod {
	written := lastWrite(p, "status")
	skew := latestStatusTime(&p.Status).Sub(written)
	if written.IsZero() || skew < leastSkew {
		return p
	}
	// That is too little if the last write brought no new time. A node that is not busy starts on a pod as soon as it gets it, which gives the same answer at each write.
	if scheduled := conditionOf(p, corev1.PodScheduled).LastTransitionTime; p.Status.StartTime != nil && !scheduled.IsZero() {
		hasRun := slices.ContainsFunc(slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool { return c.ContainerID != "" })
		if atStart := p.Status.StartTime.Sub(scheduled.Time); !hasRun || atStart < skew+longestQuietWrite {
			skew = max(skew, atStart)
		}
	}
	corrected := *p
	corrected.Status = *p.Status.DeepCopy()
	for _, at := range NodeTimes(&corrected.Status) {
		at.Time = at.Add(-skew)
	}
	return &corrected
}

func latestStatusTime(s *corev1.PodStatus) (latest time.Time) {
	for _, at := range NodeTimes(s) {
		if at.After(latest) {
			latest = at.Time
		}
	}
	return latest
}

// NodeTimes points to the times of a status that are by the node's clock, and are set.
func NodeTimes(s *corev1.PodStatus) []*metav1.Time {
	times := []*metav1.Time{s.StartTime}
	for i := range s.Conditions {
		if c := &s.Conditions[i]; slices.Contains([]corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady}, c.Type) {
			times = append(times, &c.LastTransitionTime)
		}
	}
	for _, c := range slices.Concat(s.InitContainerStatuses, s.ContainerStatuses) {
		for _, state := range []corev1.ContainerState{c.State, c.LastTerminationState} {
			if state.Running != nil {
				times = append(times, &state.Running.StartedAt)
			}
			if state.Terminated != nil {
				times = append(times, &state.Terminated.StartedAt, &state.Terminated.FinishedAt)
			}
		}
	}
	return slices.DeleteFunc(times, func(at *metav1.Time) bool { return at == nil || at.Unix() <= 0 })
}

// lastWrite is when a subresource, or with "" the object itself, was last changed, by the API server's clock.
func lastWrite(object metav1.Object, subresource string) (at time.Time) {
	for _, entry := range object.GetManagedFields() {
		if entry.Subresource == subresource && entry.Time != nil && entry.Time.After(at) {
			at = entry.Time.Time
		}
	}
	return at
}
