//go:build e2e

package faults

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// takeOver starts a copy that has been away, and has the leader make way for it. A warm copy
// stands by first; a cold one meets the cluster as the leader.
func (s *story) takeOver(old, leader *scenario.Coordinator, warm bool) {
	s.Helper()
	if warm {
		old.Start()
		s.awaitLooksAtLease(old)
		leader.Stop()
	} else {
		leader.Stop()
		old.Start()
	}
	old.AwaitSeen(s.web)
}

func warmAndCold(t *testing.T, test func(t *testing.T, warm bool)) {
	for name, warm := range map[string]bool{"warm": true, "cold": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, warm)
		})
	}
}

func (s *story) abort(c *scenario.Coordinator) {
	s.Helper()
	c.Do("abort", s.web.Name)
	if end := c.AwaitEnd(s.web, s.mark, blue); end.Outcome != record.Aborted {
		s.Fatalf("the handover ended as %s", end.Outcome)
	}
	s.Node.SetNeverReady(s.Namespace, nil)
}

// movesNothing has the leader make way by takeOver, and checks that its successor leaves all as it is.
func (s *story) movesNothing(successor *scenario.Coordinator, takeOver func(), on scenario.Slot, releases ...string) {
	s.Helper()
	writes := successor.Proxy.Inject(proxy.WorkloadWrites, count())
	takeOver()
	s.holds(successor, on, releases...)
	if w := successor.AwaitSeen(s.web); writes.Hits() > 0 || w.Handover != nil || w.Active != s.web.Slots[on] {
		s.Fatalf("it made %d writes, and shows %+v", writes.Hits(), w)
	}
}

func TestAStoreOutdatedByTheStartOfAHandover(t *testing.T) {
	t.Parallel()
	warmAndCold(t, func(t *testing.T, warm bool) {
		s := newStory(t, scenario.LoneHPA)
		old := s.run(elected())
		old.Stop()
		leader := s.run(elected())
		s.midway(leader)

		s.takeOver(old, leader, warm)
		s.awaitMidway(old)
		s.savedTheOriginal(s.finish(old), blue)
	})
}

// The store says "to green", and the cluster says "to blue".
func TestAStoreOutdatedByTheNextHandover(t *testing.T) {
	t.Parallel()
	warmAndCold(t, func(t *testing.T, warm bool) {
		s := newStory(t, scenario.LoneHPA)
		old := s.run(elected())
		s.midway(old)
		old.Stop()
		leader := s.run(elected())
		s.finish(leader)

		s.mark = s.web.Mark()
		s.Node.SetNeverEnds(s.Namespace, actors.AllPods)
		s.web.Release(blue, "shop:3")
		s.Await("green to shrink", func() bool { return *s.web.Deployment(green).Spec.Replicas < replicas })
		s.takeOver(old, leader, warm)
		s.Node.SetNeverEnds(s.Namespace, nil)
		old.AwaitEnd(s.web, s.mark, blue)
		s.savedTheOriginal(s.holds(old, blue, "shop:3"), green)
	})
}

// leaveAt stops a copy, whose store then says that the workload rests on blue or is in mid-handover.
// It returns the next leader, in mid-handover.
func (s *story) leaveAt(phase machine.Phase, old *scenario.Coordinator) *scenario.Coordinator {
	s.Helper()
	if phase == machine.Transferring {
		s.midway(old)
	}
	old.Stop()
	leader := s.run(elected())
	s.midway(leader)
	return leader
}

func TestAStoreOutdatedByAWholeHandoverMovesNothing(t *testing.T) {
	t.Parallel()
	for _, phase := range []machine.Phase{machine.Steady, machine.Transferring} {
		t.Run("finished since "+string(phase), func(t *testing.T) {
			t.Parallel()
			s := newStory(t, scenario.LoneHPA)
			old := s.run(elected())
			leader := s.leaveAt(phase, old)
			s.finish(leader)
			s.movesNothing(old, func() { s.takeOver(old, leader, false) }, green, "shop:2")

			// It has caught up, so the next release is an ordinary one.
			s.mark = s.web.Mark()
			s.web.Release(blue, "shop:3")
			old.AwaitEnd(s.web, s.mark, blue)
			s.holds(old, blue, "shop:3")
		})
		t.Run("aborted since "+string(phase), func(t *testing.T) {
			t.Parallel()
			warmAndCold(t, func(t *testing.T, warm bool) {
				s := newStory(t, scenario.LoneHPA)
				old := s.run(elected())
				leader := s.leaveAt(phase, old)
				s.abort(leader)
				s.movesNothing(old, func() { s.takeOver(old, leader, warm) }, blue, "shop:2")
			})
		})
	}
}

// To the old store, the idle slot has gained an image. It is the older one.
func TestAStoreOutdatedByTwoHandoversDoesNotGoBackToOldCode(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.HPAPerSlot)
	old := s.run(elected())
	leader := s.leaveAt(machine.Steady, old)
	s.finish(leader)
	back := s.web.Mark()
	s.web.Release(blue, "shop:3")
	leader.AwaitEnd(s.web, back, blue)

	s.movesNothing(old, func() { s.takeOver(old, leader, false) }, blue, "shop:2", "shop:3")
}

// Here it is the standby's memory that is outdated: it never saw the marks of the handover.
func TestAStandbyThatMissedAnAbortDoesNotTryTheReleaseAgain(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	leader := s.run(elected())
	standby := s.standby()
	release := standby.Proxy.HoldWatches(proxy.All)
	s.midway(leader)
	s.abort(leader)

	// A reflector watches again only when its new list is in the cache.
	lists := standby.Proxy.Inject(proxy.Verb("list"), count())
	watches := standby.Proxy.Inject(proxy.Verb("watch"), count())
	expired := standby.Proxy.ExpireWatches(proxy.All)
	release()
	s.Await("the standby to list again", func() bool { return expired > 0 && lists.Hits() >= expired && watches.Hits() >= expired })
	s.awaitLooksAtLease(standby)

	s.movesNothing(standby, func() { leader.Stop(); standby.AwaitSeen(s.web) }, blue, "shop:2")
}
