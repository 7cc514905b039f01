package guard_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/guards/guard"
)

func TestRolloutNotEnded(t *testing.T) {
	pod := func(name string, phase corev1.PodPhase, reason string) *kube.PodReport {
		return &kube.PodReport{Meta: kube.Meta{Name: name}, Phase: phase, Failure: kube.Failure{Reason: reason}}
	}
	evicted, done := pod("a", corev1.PodFailed, "Evicted"), pod("b", corev1.PodSucceeded, "")
	for want, pods := range map[string][]*kube.PodReport{
		"read the operator's log":            nil,
		"kubectl delete pod -n shop b a && ": {evicted, done},
		healthy:                              {done, pod("terminating", corev1.PodRunning, "")},
	} {
		view := live(t, milvusSlot(0, 0))
		view.Rollouts = []guard.Rollout{{Old: view.Objects[kube.DeploymentKind][0], New: "q-1", Resource: "milvuses.milvus.io", Pods: pods}}
		faults := guard.Inspect(view)
		if (len(faults) == 0) != (want == healthy) || len(faults) > 0 && !strings.Contains(faults[0].Cure, want) {
			t.Errorf("want %q, got %+v", want, faults)
		}
	}
}
