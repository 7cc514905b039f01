//go:build e2e

package rivals

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestPodsThatStopGettingReadyHalfwayGiveAutoscalingBack(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, layout scenario.Layout) {
		s := start(t, scenario.PairOptions{Layout: layout}, scenario.RunOptions{})
		s.halfway()
		mustContain(t, s.stall(machine.PodsNotReady).Message, "green has 1 of 2")
		s.awaitAutoscaling(blue)
		s.finish(record.Completed, threeOn(green))
		s.web.AwaitCounts(0, 3)
	})
}

func TestAnOldSlotThatNeverRanIsNoObstacle(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{Replicas: 2}, scenario.RunOptions{})
	s.web.Scale(blue, 0)
	s.web.AwaitCounts(0, 0)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(scenario.FirstImage))
	s.web.Scale(blue, 3)
	s.awaitSlots(pods(0, 3), pods(0, 0))
	s.handover.AwaitSeen(s.web)

	s.mark = s.web.Mark()
	s.web.Release(green, second)
	s.handover.AwaitEnd(s.web, s.mark, green)
	s.web.AwaitCounts(0, 3)
	s.handover.Holds(s.web, s.mark, scenario.Expect{On: green, Floor: 0, Ceiling: 4, Releases: []string{second}})
}

// limit sets the quota "tight" to as many as there are, and waits until the API server enforces it.
func (s *story) limit(what corev1.ResourceName, count int64) {
	s.Helper()
	quotas := s.Plane.Client.CoreV1().ResourceQuotas(s.Namespace)
	_, err := quotas.Create(s.Ctx, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "tight"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{what: *resource.NewQuantity(count, resource.DecimalSI)}},
	}, metav1.CreateOptions{})
	s.Must(err)
	s.Await("the quota to be counted", func() bool {
		quota, err := quotas.Get(s.Ctx, "tight", metav1.GetOptions{})
		s.Must(err)
		return quota.Status.Used.Name(what, resource.DecimalSI).Value() == count
	})
}

func TestAFullQuotaStallsUntilAPodMayBeUnavailable(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{Replicas: 6}, scenario.RunOptions{})
	s.limit(corev1.ResourcePods, 6)
	s.web.Release(green, second)
	s.handover.AwaitPhase(s.web, machine.Transferring)
	s.Await("green's pods to be refused", func() bool {
		return slices.ContainsFunc(s.web.Deployment(green).Status.Conditions, func(c appsv1.DeploymentCondition) bool {
			return c.Type == appsv1.DeploymentReplicaFailure
		})
	})
	stall := s.stall(machine.PodsRefused)
	mustContain(t, stall.Message, "exceeded quota: tight")
	mustContain(t, stall.Next, "handover.dev/max-unavailable")
	mustContain(t, s.handover.Paste(stall.Next), "tight")
	s.awaitAutoscaling(blue)
	for _, w := range s.web.Since(s.mark).Writes {
		if w.Resource == "deployments" && w.Name == "blue" {
			t.Errorf("blue was touched: %s", w)
		}
	}

	s.web.Annotate(blue, "handover.dev/max-unavailable", "1")
	s.finish(record.Completed, scenario.Expect{On: green, Floor: 5, Ceiling: 6, Releases: []string{second}})
	s.web.AwaitCounts(0, 6)
}

func TestAPodThatNeverEndsUsesUpTheSurge(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.Node.SetNeverEnds(s.Namespace, actors.AllPods)
	s.web.Release(green, second)
	s.awaitSlots(checks.Count{Replicas: 2, Available: 2, Terminating: 1, Pods: 3}, pods(1, 1))
	mustContain(t, s.stall(machine.PodsTerminating).Message, "blue", "terminating")
	s.awaitAutoscaling(blue)

	s.Node.SetNeverEnds(s.Namespace, nil)
	s.finish(record.Completed, threeOn(green))
}

// rollBack runs the deadline out on a handover that is halfway, and waits until it is undone.
func (s *story) rollBack() {
	s.Helper()
	s.web.Annotate(blue, "handover.dev/on-stall", "rollback")
	s.web.Annotate(blue, "handover.dev/settle", "1h")
	s.setDeadline("1s")
	s.handover.AwaitLog("rolling back after PodsNotReady")
	s.setDeadline("10m")
	// The short deadline may also have run out on the way back. The long settle keeps the
	// rollback from ending meanwhile, after which a continue would try the release again.
	if s.handover.AwaitSeen(s.web).Stall != nil {
		s.handover.Do("continue", "web")
	}
	s.endSettling()
	s.handover.AwaitEnd(s.web, s.mark, blue)
}

func TestOnStallRollbackEmptiesTheNewSlot(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, layout scenario.Layout) {
		s := start(t, scenario.PairOptions{Layout: layout}, scenario.RunOptions{})
		s.halfway()
		s.rollBack()
		s.finish(record.RolledBack, threeOn(blue))
		s.web.AwaitCounts(3, 0)
		mustExit(t, s.handover.CLI("wait", "web"), 1, "rolled_back")
	})
}

func TestADeclaredSlotThatWasRolledBackWaitsForANewTemplate(t *testing.T) {
	t.Parallel()
	s := start(t, declared(), scenario.RunOptions{Config: impatient})
	s.halfway()
	s.rollBack()
	s.handover.AwaitStall(s.web, machine.RolledBackReason)
	s.finish(record.RolledBack, threeOn(blue))

	s.mark = s.web.Mark()
	s.web.Release(green, "shop:3")
	s.finish(record.Completed, scenario.Expect{On: green, Floor: 3, Ceiling: 4, Releases: []string{"shop:3"}})
}

func TestAServiceThatSelectsOnlyTheOldSlotKeepsItsPods(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	services := s.Plane.Client.CoreV1().Services(s.Namespace)
	_, err := services.Create(s.Ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "shop"},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: map[string]string{"app": "web", "slot": "blue"}},
	}, metav1.CreateOptions{})
	s.Must(err)

	s.web.Release(green, second)
	mustContain(t, s.handover.AwaitStall(s.web, machine.ServiceOnOldSlot).Message, "Service shop selects blue")
	s.awaitAutoscaling(blue)
	for _, moment := range s.web.Since(s.mark).Moments() {
		if moment.Slots[blue] != pods(3, 3) {
			t.Fatalf("the Service was down to %+v", moment.Slots[blue])
		}
	}

	_, err = services.Patch(s.Ctx, "shop", types.MergePatchType, []byte(`{"spec":{"selector":{"slot":null}}}`), metav1.PatchOptions{})
	s.Must(err)
	s.finish(record.Completed, threeOn(green))
}

func TestThreeReversalsDoNotCompoundN(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, layout scenario.Layout) {
		pair := declared()
		pair.Layout = layout
		s := start(t, pair, scenario.RunOptions{})
		s.halfway()
		s.Node.SetNeverReady(s.Namespace, actors.AllPods)
		for _, turn := range []struct {
			to          string
			blue, green checks.Count
		}{{"blue", pods(2, 3), pods(1, 1)}, {"green", pods(2, 2), pods(1, 2)}, {"blue", pods(2, 3), pods(1, 1)}} {
			s.web.Annotate(blue, active, turn.to)
			s.awaitSlots(turn.blue, turn.green)
			w := s.handover.AwaitStatus(s.web, "to turn to "+turn.to, func(w status.Workload) bool { return w.Handover != nil && w.Handover.To == turn.to })
			if w.Handover.N != 3 {
				t.Fatalf("N is %d", w.Handover.N)
			}
		}
		s.finish(record.Reversed, threeOn(blue))
		s.web.AwaitCounts(3, 0)
	})
}

func TestAThirdVersionInMidHandoverGetsTheReplicas(t *testing.T) {
	t.Parallel()
	for name, slot := range map[string]scenario.Slot{"on the new slot": green, "on the old slot": blue} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
			s.halfway()
			s.web.Release(slot, "shop:3")
			s.handover.AwaitEnd(s.web, s.mark, slot)
			// The slot's own rolling update does not count terminating pods, and so may double its two.
			s.finish(record.Completed, scenario.Expect{On: slot, Floor: 3, Ceiling: 4 + 2, Releases: []string{second, "shop:3"}})
			s.web.AwaitAllOn(slot, 3)
		})
	}
}
