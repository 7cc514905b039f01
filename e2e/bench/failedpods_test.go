//go:build e2e

package bench

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

// BenchmarkFailedPods rolls one Deployment out, unprotected and protected, before and after it has 5,000 evicted pods.
// Each rollout has a new process. The figures are what those pods add to its peak memory.
func BenchmarkFailedPods(b *testing.B) {
	s := slowPods(b)
	app := s.App(scenario.AppOptions{Annotations: scenario.Protect(time.Second)})
	release := 1
	peak := func(protect bool) float64 {
		app.Patch(fmt.Sprintf(`{"metadata":{"annotations":{%q:"%t"}}}`, keys.Protect, protect))
		handover := s.Run(scenario.RunOptions{Flags: asInProduction})
		defer handover.Stop()
		if protect {
			handover.AwaitPhase(app.Pair, machine.Steady)
		}
		// The new pods stay unready until Handover has been through the whole list, and says so.
		s.Node.SetNeverReady(s.Namespace, func(*corev1.Pod) bool { return true })
		release++
		app.Release(fmt.Sprint("shop:", release))
		s.Await("the rollout to be shown", func() bool { return len(handover.Status().Rollouts) > 0 })
		if protect {
			handover.AwaitPhase(app.Pair, machine.Protecting)
		}
		s.Node.SetNeverReady(s.Namespace, nil)
		app.AwaitRolledOut(scenario.AppReplicas)
		app.AwaitGivenBack()
		return memory(b, handover.Process(), "VmHWM")
	}
	unprotected, protected := peak(false), peak(true)
	createEvicted(s, 5000 / *shrink)
	report(b, map[string]float64{"MiB-more-unprotected": peak(false) - unprotected, "MiB-more-protected": peak(true) - protected})
}

// createEvicted gives pods to a ReplicaSet only once they have failed, or it would delete them as too many.
func createEvicted(s *scenario.Scenario, count int) {
	sets, err := s.Plane.Client.AppsV1().ReplicaSets(s.Namespace).List(s.Ctx, metav1.ListOptions{})
	s.Must(err)
	set := &sets.Items[0]
	adoption, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Labels: set.Spec.Template.Labels, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))},
	}})
	s.Must(err)
	const eviction = `{"status":{"phase":"Failed","reason":"Evicted","message":"The node was low on resource: memory."}}`
	pods := s.Plane.Client.CoreV1().Pods(s.Namespace)
	each(s, 0, count, func(name string) error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: set.Name + "-" + name}, Spec: slotOf(name, "blue", 1).Spec.Template.Spec}
		pod.Spec.NodeName = "simulated"
		_, err := pods.Create(s.Ctx, pod, metav1.CreateOptions{})
		if err == nil {
			_, err = pods.Patch(s.Ctx, pod.Name, types.MergePatchType, []byte(eviction), metav1.PatchOptions{}, "status")
		}
		if err == nil {
			_, err = pods.Patch(s.Ctx, pod.Name, types.MergePatchType, adoption, metav1.PatchOptions{})
		}
		return err
	})
}
