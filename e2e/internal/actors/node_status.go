package actors

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

func started(c corev1.Container, ready bool) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name: c.Name, Image: c.Image, Ready: ready, Started: new(true),
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
	}
}

// withContainer returns the pod as a kubelet reports it when one container has a status, and the
// others do as well as that lets them.
func withContainer(pod *corev1.Pod, given corev1.ContainerStatus) *corev1.Pod {
	pod = pod.DeepCopy()
	s, initialized := &pod.Status, true
	s.StartTime, s.InitContainerStatuses, s.ContainerStatuses = cmp.Or(s.StartTime, new(metav1.Now())), nil, nil
	statusOf := func(c corev1.Container, runsOnce bool) corev1.ContainerStatus {
		status := started(c, true)
		switch {
		case c.Name == given.Name:
			return given
		case !initialized:
			return corev1.ContainerStatus{Name: c.Name, Image: c.Image, State: waiting("PodInitializing", "")}
		case runsOnce:
			status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: *s.StartTime, FinishedAt: *s.StartTime}}
		}
		return status
	}
	for _, c := range pod.Spec.InitContainers {
		status := statusOf(c, c.RestartPolicy == nil)
		s.InitContainerStatuses, initialized = append(s.InitContainerStatuses, status), initialized && status.Ready
	}
	for _, c := range pod.Spec.Containers {
		s.ContainerStatuses = append(s.ContainerStatuses, statusOf(c, false))
	}
	if s.Phase = corev1.PodPending; initialized && (given.State.Running != nil || given.RestartCount > 0) {
		s.Phase = corev1.PodRunning
	}
	unready := fmt.Sprintf("containers with unready status: [%s]", given.Name)
	setCondition(s, corev1.PodInitialized, initialized, "ContainersNotInitialized", fmt.Sprintf("containers with incomplete status: [%s]", given.Name))
	setCondition(s, corev1.ContainersReady, given.Ready, "ContainersNotReady", unready)
	if gates := pod.Spec.ReadinessGates; given.Ready && len(gates) > 0 {
		setCondition(s, corev1.PodReady, false, "ReadinessGatesNotReady", fmt.Sprintf("corresponding condition of pod readiness gate %q does not exist.", gates[0].ConditionType))
	} else {
		setCondition(s, corev1.PodReady, given.Ready, "ContainersNotReady", unready)
	}
	return pod
}

// setCondition keeps the time of a condition that stays as it was. Only a false one gets the reason.
func setCondition(s *corev1.PodStatus, kind corev1.PodConditionType, holds bool, reason, message string) {
	next := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	if !holds {
		next.Status, next.Reason, next.Message = corev1.ConditionFalse, reason, message
	}
	at := slices.IndexFunc(s.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	switch {
	case at < 0:
		s.Conditions = append(s.Conditions, next)
	case s.Conditions[at].Status != next.Status:
		s.Conditions[at] = next
	}
}
