//go:build e2e

package rivals

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func (s *story) reverter(r *actors.Reverter, err error) *actors.Reverter {
	s.Helper()
	s.Must(err)
	s.Cleanup(r.Stop)
	return r
}

func TestOneRevertOfThePauseIsAnswered(t *testing.T) {
	t.Parallel()
	for name, annotations := range map[string]bool{"the spec": false, "the spec and the record": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
			gitops := s.reverter(actors.RevertHPA(s.Ctx, s.Plane, s.Namespace, "web", actors.RevertOptions{Times: 1, Annotations: annotations}))
			s.halfway()
			s.Await("the revert", func() bool { return gitops.Reverts() == 1 })
			s.AwaitEvent("WriteUndone", "gitops changed web")
			s.finish(record.Completed, threeOn(green))
			if stalls := s.notes("HandoverStalled"); len(stalls) > 0 {
				t.Errorf("one revert was enough for a stall: %q", stalls)
			}
		})
	}
}

func TestEndlessRevertsOfThePauseEndInAStallThatNamesTheWriter(t *testing.T) {
	t.Parallel()
	for name, annotations := range map[string]bool{"the spec": false, "the spec and the record": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
			gitops := s.reverter(actors.RevertHPA(s.Ctx, s.Plane, s.Namespace, "web", actors.RevertOptions{Annotations: annotations, FieldManager: "self-heal"}))
			s.allowReady(0)
			s.web.Release(green, second)
			stall := s.handover.AwaitStall(s.web, machine.PauseReverted)
			mustContain(t, stall.Message, "self-heal")
			mustContain(t, stall.Next, "/spec/scaleTargetRef/name", "ignoreDifferences", "spec.ignore")
			s.handover.AwaitMetric(1, "handover_workload_stalled", `reason="PauseReverted"`)
			s.AwaitEvent("HandoverStalled", "self-heal")
			s.awaitAutoscaling(blue)
			s.handover.StaysQuiet(s.web)
			// The first pause, and three answers.
			if reverts := gitops.Reverts(); reverts != 4 {
				t.Errorf("it took %d reverts", reverts)
			}

			gitops.Stop()
			s.handover.Do("continue", "web")
			s.finish(record.Completed, threeOn(green))
		})
	}
}

// awaitControllers waits until a slot's one ReplicaSet has acted on its count, and so on any earlier one.
func (s *story) awaitControllers(slot scenario.Slot, replicas int32) {
	s.Helper()
	s.Await("the controllers to act on the count", func() bool {
		d := s.web.Deployment(slot)
		sets, err := s.Plane.Client.AppsV1().ReplicaSets(s.Namespace).List(s.Ctx, metav1.ListOptions{LabelSelector: "slot=" + d.Name})
		s.Must(err)
		set := sets.Items[0]
		return d.Status.ObservedGeneration == d.Generation && *set.Spec.Replicas == replicas && set.Status.ObservedGeneration == set.Generation
	})
}

func TestOneResetOfTheOldSlotIsRefilledAndReportedOnce(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{Replicas: 6}, scenario.RunOptions{})
	s.allowReady(1)
	s.web.Release(green, second)
	s.awaitSlots(pods(5, 5), pods(1, 3))

	manifest := s.reverter(actors.RevertReplicas(s.Ctx, s.Plane, s.Namespace, "blue", 2, actors.RevertOptions{Times: 1}))
	s.Await("the reset", func() bool { return manifest.Reverts() == 1 })
	s.AwaitEvent("WriteUndone", "gitops changed blue")
	s.awaitControllers(blue, 5)
	s.awaitSlots(pods(5, 5), pods(1, 3))
	if n := s.handover.AwaitSeen(s.web).Handover.N; n != 6 {
		t.Errorf("N is %d", n)
	}

	// The reset itself took available pods.
	s.mark = s.web.Mark()
	s.finish(record.Completed, scenario.Expect{On: green, Floor: 6, Ceiling: 8})
	if reports := append(s.notes("WriteUndone"), s.notes("HandoverStalled")...); len(reports) != 1 {
		t.Errorf("one reset was reported as %q", reports)
	}
}

func TestEndlessResetsOfTheNewSlotEndInAStallThatNamesTheWriter(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	gitops := s.reverter(actors.RevertReplicas(s.Ctx, s.Plane, s.Namespace, "green", 0, actors.RevertOptions{}))
	s.allowReady(0)
	s.web.Release(green, second)
	stall := s.handover.AwaitStall(s.web, machine.ReplicasReverted)
	mustContain(t, stall.Message, "gitops")
	mustContain(t, stall.Next, "/spec/replicas")
	s.awaitAutoscaling(blue)
	s.handover.StaysQuiet(s.web)

	gitops.Stop()
	s.web.AwaitCounts(3, 0)
	s.handover.Do("continue", "web")
	s.finish(record.Completed, threeOn(green))
}
