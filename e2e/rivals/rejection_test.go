//go:build e2e

package rivals

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

const third = "shop:3"

// failRelease has a release to a slot rolled back, with none of its pods ever ready.
func (s *story) failRelease(slot scenario.Slot, image string, release func()) {
	s.Helper()
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(image))
	s.web.Annotate(blue, "handover.dev/on-stall", "rollback")
	s.mark = s.web.Mark()
	release()
	s.handover.AwaitStatus(s.web, "to move", func(w status.Workload) bool { return w.Phase == machine.Transferring && w.Slots[slot].Desired > 0 })
	s.setDeadline("1s")
	s.handover.AwaitLog("rolling back after PodsNotReady")
	s.setDeadline("10m")
	s.handover.AwaitEnd(s.web, s.mark, 1-slot)
	s.web.AwaitAllOn(1-slot, 3)
	// From now on it would take traffic, like a release that only failed a check.
	s.Node.SetNeverReady(s.Namespace, nil)
	s.mark = s.web.Mark()
}

func (s *story) loseStore() {
	s.Helper()
	s.handover.LoseStore()
	s.handover.Restart()
}

func (s *story) staysEmpty(slot scenario.Slot) {
	s.Helper()
	s.handover.AwaitNewPass(s.web)
	if count := most(s.web.Since(s.mark), slot); count > 0 {
		s.Errorf("%s was given %d replicas that nobody asked for", s.web.Slots[slot], count)
	}
}

func (s *story) awaitNoRejection(slot scenario.Slot) {
	s.Helper()
	s.Await("our annotation to go", func() bool { return s.web.Deployment(slot).Annotations[keys.Rejected] == "" })
}

func TestHelmRollbackAfterARejectedReleaseKeepsWhatServes(t *testing.T) {
	t.Parallel()
	for name, values := range map[string]string{
		"declared on the HPA":    "active=blue",
		"declared on green":      "active=blue,activeOn={green}",
		"declared on both slots": "active=blue,activeOn={blue,green}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := install(t, "autoscalers.blue=blue,autoscalers.green=green,"+values)
			mustHelm(s.Scenario, "--force-conflicts", "--set", "active=green,images.green="+second)
			s.handover.AwaitEnd(s.web, s.mark, green)
			s.failRelease(blue, third, func() { mustHelm(s.Scenario, "--force-conflicts", "--set", "active=blue,images.blue="+third) })

			if output, err := runHelm(s.Scenario, "rollback", "shop"); err != nil {
				t.Errorf("helm rollback: %v\n%s", err, output)
			}
			s.handover.AwaitStatus(s.web, "to rest on green", func(w status.Workload) bool { return w.Phase == machine.Steady && w.Named == "green" })
			s.awaitNoRejection(blue)
			s.staysEmpty(blue)
		})
	}
}

func TestAnEarlierTemplateOnARejectedSlotIsNoRelease(t *testing.T) {
	t.Parallel()
	for name, pair := range map[string]scenario.PairOptions{"declared": declared(), "by images": {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, pair, scenario.RunOptions{Config: impatient})
			s.release(green, second)
			s.handover.AwaitEnd(s.web, s.mark, green)
			s.failRelease(blue, third, func() { s.release(blue, third) })
			// Without the store, only the ReplicaSets know that blue has had this template.
			s.loseStore()
			s.handover.AwaitSeen(s.web)

			s.web.Release(blue, scenario.FirstImage)
			if name == "declared" {
				s.handover.AwaitStatus(s.web, "to say why it waits", func(w status.Workload) bool {
					return w.Stall != nil && strings.Contains(w.Stall.Message, "no newer one")
				})
			} else {
				s.AwaitEvent("ReleaseWithdrawn", "handover switch web --to blue -n "+s.Namespace)
				s.awaitNoRejection(blue)
			}
			s.staysEmpty(blue)

			s.web.Release(blue, "shop:4")
			s.handover.AwaitEnd(s.web, s.mark, blue)
			s.awaitNoRejection(blue)
		})
	}
}

// Between the edit and its ReplicaSet, the rejection still stands.
func TestWaitFollowsTheFixOfARejectedRelease(t *testing.T) {
	t.Parallel()
	for name, pair := range map[string]scenario.PairOptions{"declared": declared(), "by images": {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, pair, scenario.RunOptions{Config: impatient})
			s.failRelease(green, second, func() { s.release(green, second) })
			// Each slot has its first ReplicaSet, and green that of the rejected release.
			s.limit("count/replicasets.apps", 3)

			s.web.Release(green, third)
			s.handover.AwaitStatus(s.web, "to review the rejection", func(w status.Workload) bool { return w.Reviewing })
			scenario.MustExit(t, s.handover.CLI("wait", "web", "--image", third, "--timeout", "2s"), 3)

			s.Must(s.Plane.Client.CoreV1().ResourceQuotas(s.Namespace).Delete(s.Ctx, "tight", metav1.DeleteOptions{}))
			// The Deployment controller has backed off, and an edit wakes it.
			s.web.Annotate(green, "example.com/retry", "now")
			scenario.MustExit(t, s.handover.CLI("wait", "web", "--image", third), 0)
		})
	}
}

func TestARejectionOutlastsTheStoreUntilSomeoneContinues(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		pair  scenario.PairOptions
		phase machine.Phase
	}{"declared": {declared(), machine.Stalled}, "by images": {scenario.PairOptions{}, machine.Steady}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, c.pair, scenario.RunOptions{Config: impatient})
			// A standby that saw nothing of the release has such a store.
			s.handover.Stop()
			outdated := s.handover.StateDir
			s.handover.LoseStore()
			s.handover.Start()
			s.handover.AwaitSeen(s.web)
			s.failRelease(green, second, func() { s.release(green, second) })

			for _, store := range []string{s.TempDir(), outdated} {
				s.handover.StateDir = store
				s.handover.Restart()
				if w := s.handover.AwaitSeen(s.web); w.Phase != c.phase || w.Active != "blue" || w.Rejected != "green" {
					t.Errorf("it is %s on %q, with %q rejected: %+v", w.Phase, w.Active, w.Rejected, w.Stall)
				}
				s.staysEmpty(green)
			}
			mustContain(t, s.handover.Do("status", "web"), "handover continue web -n "+s.Namespace)

			s.handover.Do("hold", "web")
			s.handover.AwaitPhase(s.web, machine.Held)
			mustContain(t, s.handover.Do("continue", "web"), "stays rejected")
			s.handover.AwaitPhase(s.web, c.phase)
			s.staysEmpty(green)

			if c.phase == machine.Stalled {
				s.handover.Paste(s.handover.AwaitStall(s.web, machine.RolledBackReason).Next)
			} else {
				s.handover.Do("continue", "web")
			}
			s.finish(record.Completed, scenario.Expect{On: green, Floor: 3, Ceiling: 4})
			s.awaitNoRejection(green)
		})
	}
}

func TestTheHoldOfAnAbortEndsWithItsDeclaration(t *testing.T) {
	t.Parallel()
	s := start(t, declared(), scenario.RunOptions{})
	s.halfway()
	s.handover.Do("abort", "web")
	s.handover.AwaitEnd(s.web, s.mark, blue)
	s.handover.AwaitPhase(s.web, machine.Held)

	s.web.Annotate(blue, active, "blue")
	s.handover.AwaitPhase(s.web, machine.Steady)
	s.awaitNoRejection(green)
}

func TestAdviceNeverNamesASlotWhosePodsFail(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	web := s.Pair(scenario.PairOptions{Replicas: 2})
	web.Release(green, "shop:broken")
	web.Scale(green, 2)
	handover := s.Run(scenario.RunOptions{})
	next := handover.AwaitStatus(web, "to advise blue alone", func(w status.Workload) bool {
		return w.Stall != nil && w.Stall.Reason == machine.AmbiguousActive && !strings.Contains(w.Stall.Next, "green")
	}).Stall.Next

	mark := web.Mark()
	handover.Paste(next)
	handover.AwaitEnd(web, mark, blue)
}
