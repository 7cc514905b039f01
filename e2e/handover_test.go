//go:build e2e

package e2e

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestThereAndBackAgain(t *testing.T) {
	t.Parallel()
	scenario.EachLayout(t, func(t *testing.T, layout scenario.Layout) {
		_, web, handover := start(t, scenario.PairOptions{Layout: layout}, scenario.RunOptions{})

		there := web.Mark()
		web.Release(green, "shop:2")
		handover.AwaitEnd(web, there, green)
		web.AwaitCounts(0, 6)
		handover.Holds(web, there, sixOn(green, "shop:2"))

		back := web.Mark()
		web.Release(blue, "shop:3")
		handover.AwaitEnd(web, back, blue)
		web.AwaitCounts(6, 0)
		handover.Holds(web, back, sixOn(blue, "shop:3"))
		handover.AwaitMetric(2, "handover_handovers_total", `outcome="completed"`)
	}, scenario.NoHPA)
}

func TestTheHPAScalesTheNewSlot(t *testing.T) {
	t.Parallel()
	scenario.EachLayout(t, func(t *testing.T, layout scenario.Layout) {
		_, web, handover := start(t, scenario.PairOptions{Layout: layout, Replicas: 2}, scenario.RunOptions{})
		web.LoadFor(4)
		web.AwaitCounts(4, 0)

		mark := web.Mark()
		web.Release(green, "shop:2")
		handover.AwaitEnd(web, mark, green)
		handover.Holds(web, mark, scenario.Expect{On: green, Floor: 4, Ceiling: 5, Releases: []string{"shop:2"}})

		web.LoadFor(7)
		web.AwaitCounts(0, 7)
	})
}

func TestAnUpdateInPlaceIsNoHandover(t *testing.T) {
	t.Parallel()
	_, web, handover := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	web.Patch(blue, `{"spec":{"strategy":{"rollingUpdate":{"maxSurge":6,"maxUnavailable":0}}}}`)

	mark := web.Mark()
	web.Release(blue, "shop:2")
	web.AwaitCounts(6, 0)
	handover.Holds(web, mark, scenario.Expect{On: blue, Floor: 6, Ceiling: 12, Releases: []string{"shop:2"}})
	web.Untouched(mark)
}

func TestBothSlotsEditedActiveFirst(t *testing.T) {
	t.Parallel()
	_, web, handover := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	web.Patch(blue, `{"spec":{"strategy":{"rollingUpdate":{"maxSurge":6,"maxUnavailable":0}}}}`)

	mark := web.Mark()
	web.Release(blue, "shop:2")
	handover.AwaitSeen(web)
	web.Release(green, "shop:2")
	web.AwaitCounts(6, 0)
	handover.Holds(web, mark, scenario.Expect{On: blue, Floor: 6, Ceiling: 12, Releases: []string{"shop:2", "shop:2"}})
	web.Untouched(mark)
}

func TestBothSlotsEditedIdleFirst(t *testing.T) {
	t.Parallel()
	s, web, handover := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	web.Patch(blue, `{"spec":{"strategy":{"rollingUpdate":{"maxSurge":6,"maxUnavailable":0}}}}`)
	// Real pods take longer to start than a pipeline takes between two edits.
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))

	mark := web.Mark()
	web.Release(green, "shop:2")
	handover.AwaitPhase(web, machine.Transferring)
	web.Release(blue, "shop:2")
	handover.AwaitStatus(web, "to turn back", func(w status.Workload) bool { return w.Handover == nil || w.Handover.Back })
	s.Node.SetNeverReady(s.Namespace, nil)

	if end := handover.AwaitEnd(web, mark, blue); end.Outcome != record.Reversed {
		t.Errorf("it ended as %s", end.Outcome)
	}
	web.AwaitCounts(6, 0)
	// Blue's own rolling update adds its surge to ours.
	handover.Holds(web, mark, scenario.Expect{On: blue, Floor: 6, Ceiling: 8 + 6, Releases: []string{"shop:2", "shop:2"}})
}

func TestAReleaseWhileHandoverWasDown(t *testing.T) {
	t.Parallel()
	_, web, handover := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	handover.Stop()

	mark := web.Mark()
	web.Release(green, "shop:2")
	web.AwaitCounts(6, 0)
	handover.Start()
	handover.AwaitEnd(web, mark, green)
	handover.Holds(web, mark, sixOn(green, "shop:2"))
}

func TestAMissedReleaseWithANewStoreAsks(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	web := s.Pair(scenario.PairOptions{})

	mark := web.Mark()
	web.Release(green, "shop:2")
	web.AwaitCounts(6, 0)
	handover := s.Run(scenario.RunOptions{})
	mustContain(t, handover.AwaitStall(web, machine.AmbiguousActive).Next, "handover switch web")
	handover.StaysQuiet(web)
	web.Untouched(mark)

	handover.Do("switch", "web", "--to", "green")
	handover.AwaitEnd(web, mark, green)
	handover.Holds(web, mark, sixOn(green, "shop:2"))
}
