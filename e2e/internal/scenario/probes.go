package scenario

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/actors"
)

// FailProbes makes the pods of an app look as if they had served for long, and then failed.
// The node must have been told to keep them from getting ready.
func (s *Scenario) FailProbes(app string) {
	s.Helper()
	pods := s.Plane.Client.CoreV1().Pods(s.Namespace)
	list, err := pods.List(s.Ctx, metav1.ListOptions{LabelSelector: "app=" + app})
	s.Must(err)
	const long = `"2020-01-01T00:00:00Z"`
	patch := `{"status":{"startTime":` + long + `,"conditions":[{"type":"Ready","status":"False"},{"type":"ContainersReady","status":"False"}],` +
		`"containerStatuses":[{"name":"app","ready":false,"state":{"running":{"startedAt":` + long + `}}}]}}`
	for _, pod := range list.Items {
		s.patchStatus(pod, patch)
	}
}

// PodsOf lists the pods with an image that are not terminating.
func (s *Scenario) PodsOf(image string) []corev1.Pod {
	s.Helper()
	list, err := s.Plane.Client.CoreV1().Pods(s.Namespace).List(s.Ctx, metav1.ListOptions{})
	s.Must(err)
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Spec.Containers[0].Image != image
	})
}

// Crash puts all pods with an image into a crash loop, from now on.
func (s *Scenario) Crash(image string) {
	s.Helper()
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(image))
	for _, pod := range s.PodsOf(image) {
		s.patchStatus(pod, `{"status":{"conditions":[{"type":"Ready","status":"False","lastTransitionTime":"NOW"},{"type":"ContainersReady","status":"False"}],
			"containerStatuses":[{"name":"app","ready":false,"restartCount":1,"state":{"running":null,"waiting":{"reason":"CrashLoopBackOff"}},
			"lastState":{"terminated":{"exitCode":3,"reason":"Error","startedAt":"NOW","finishedAt":"NOW"}}}]}}`)
	}
}

// RestartOnce restarts the container of a pod so quickly that the pod is never seen to be unready.
func (s *Scenario) RestartOnce(pod corev1.Pod) {
	s.Helper()
	s.patchStatus(pod, `{"status":{"containerStatuses":[{"name":"app","ready":true,"restartCount":1,"state":{"running":{"startedAt":"NOW"}},
		"lastState":{"terminated":{"exitCode":3,"reason":"Error","startedAt":"NOW","finishedAt":"NOW"}}}]}}`)
}

// TurnReadyAgain lets a pod have failed its probe for an instant, as under overload.
func (s *Scenario) TurnReadyAgain(pod corev1.Pod) {
	s.Helper()
	s.patchStatus(pod, `{"status":{"conditions":[{"type":"Ready","status":"True","lastTransitionTime":"NOW"}]}}`)
}

// AgePods lets the pods with an image have run for an hour, so that none of them can still be warming up.
func (s *Scenario) AgePods(image string) {
	s.Helper()
	for _, pod := range s.PodsOf(image) {
		s.patchStatus(pod, fmt.Sprintf(`{"status":{"startTime":%[1]q,"conditions":[{"type":"Ready","lastTransitionTime":%[1]q}],
			"containerStatuses":[{"name":"app","ready":true,"state":{"running":{"startedAt":%[1]q}}}]}}`, time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)))
	}
}

// Evict ends a pod as a node does that is short of memory.
func (s *Scenario) Evict(pod corev1.Pod) {
	s.Helper()
	s.patchStatus(pod, `{"status":{"phase":"Failed","reason":"Evicted","message":"The node was low on resource: memory.",
		"conditions":[{"type":"Ready","status":"False","lastTransitionTime":"NOW"}]}}`)
}

func (s *Scenario) patchStatus(pod corev1.Pod, patch string) {
	s.Helper()
	patch = strings.ReplaceAll(patch, "NOW", time.Now().UTC().Format(time.RFC3339))
	_, err := s.Plane.Client.CoreV1().Pods(s.Namespace).Patch(s.Ctx, pod.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	if !apierrors.IsNotFound(err) {
		s.Must(err)
	}
}
