//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestFullSurgeFillsTheNewSlotAtOnce(t *testing.T) {
	t.Parallel()
	_, web, handover := start(t, scenario.PairOptions{Annotations: map[string]string{"handover.dev/max-surge": "100%"}}, scenario.RunOptions{})

	mark := web.Mark()
	web.Release(green, "shop:2")
	handover.AwaitEnd(web, mark, green)
	h := handover.Holds(web, mark, scenario.Expect{On: green, Floor: 6, Ceiling: 12, Releases: []string{"shop:2"}})
	for _, moment := range h.Moments() {
		if replicas := moment.Slots[green].Replicas; replicas != 0 && replicas != 6 {
			t.Fatalf("green had %d replicas on its way to 6", replicas)
		}
	}
}

func TestMaxUnavailableMovesWithNoSurge(t *testing.T) {
	t.Parallel()
	_, web, handover := start(t, scenario.PairOptions{}, scenario.RunOptions{Config: "defaults: {maxSurge: 0, maxUnavailable: 2}"})

	mark := web.Mark()
	web.Release(green, "shop:2")
	handover.AwaitEnd(web, mark, green)
	handover.Holds(web, mark, scenario.Expect{On: green, Floor: 4, Ceiling: 6, Releases: []string{"shop:2"}})
}

func TestDrainStepBoundsTerminatingPods(t *testing.T) {
	t.Parallel()
	s, web, handover := start(t, scenario.PairOptions{}, scenario.RunOptions{Config: "workloads: [{name: web, maxSurge: 100%, drainStep: 2}]"})
	s.Node.SetDelays(s.Namespace, 0, 500*time.Millisecond)

	mark := web.Mark()
	web.Release(green, "shop:2")
	handover.AwaitEnd(web, mark, green)
	h := handover.Holds(web, mark, scenario.Expect{On: green, Floor: 6, Ceiling: 12, Releases: []string{"shop:2"}})
	if terminating := scenario.Most(h, func(m checks.Moment) int { return m.Slots[blue].Terminating }); terminating > 2 {
		t.Errorf("%d old pods were terminating at once", terminating)
	}
}

func TestTheOldSlotShrinksOnAvailablePodsNotReadyOnes(t *testing.T) {
	t.Parallel()
	_, web, handover := start(t, scenario.PairOptions{Replicas: 2, MinReadySeconds: 2}, scenario.RunOptions{})

	mark := web.Mark()
	web.Release(green, "shop:2")
	handover.AwaitEnd(web, mark, green)
	handover.Holds(web, mark, scenario.Expect{On: green, Floor: 2, Ceiling: 3, Releases: []string{"shop:2"}})
}

func TestSettleHoldsAFloorAndThenLetsGo(t *testing.T) {
	t.Parallel()
	s, web, handover := start(t, scenario.PairOptions{Annotations: map[string]string{"handover.dev/settle": "1h"}}, scenario.RunOptions{})

	mark := web.Mark()
	web.Release(green, "shop:2")
	handover.AwaitPhase(web, machine.Settling)
	web.LoadFor(2)
	s.AwaitSyncs(4)
	s.Must(checks.Capacity(web.Since(mark), 6))
	if floor := *web.HPA(0).Spec.MinReplicas; floor != 6 {
		t.Errorf("the floor is %d", floor)
	}

	// A short settle ends by a timer, with no event to wake the coordinator.
	settling := handover.AwaitPhase(web, machine.Settling)
	web.Annotate(blue, "handover.dev/settle", (time.Since(settling.Since) + 2*time.Second).String())
	handover.AwaitEnd(web, mark, green)
	web.AwaitCounts(0, 2)
	handover.Holds(web, mark, scenario.Expect{On: green, Floor: 2, Ceiling: 8, Releases: []string{"shop:2"}})
}

func TestAnAnnotationBeatsTheRuleWhichBeatsTheDefaults(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	surges := map[*scenario.Pair]int32{}
	for name, surge := range map[string]int32{"plain": 1, "ruled": 2, "annotated": 3} {
		p := s.Pair(scenario.PairOptions{Name: name, Replicas: 4})
		if surges[p] = surge; name == "annotated" {
			p.PatchHPA(0, `{"metadata":{"annotations":{"handover.dev/max-surge":"3"}}}`)
		}
	}
	handover := s.Run(scenario.RunOptions{Config: "defaults: {maxSurge: 1}\nworkloads: [{name: ruled, maxSurge: 2}, {name: annotated, maxSurge: 2}]"})
	// While no new pod is ready, the new slot stands at exactly the surge.
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))

	for p, surge := range surges {
		handover.AwaitSeen(p)
		p.Release(green, "shop:2")
		shown := handover.AwaitStatus(p, "to surge", func(w status.Workload) bool { return w.Slots[green].Desired > 0 })
		if shown.Slots[green].Desired != surge {
			t.Errorf("%s surged by %d, not %d", p.Name, shown.Slots[green].Desired, surge)
		}
	}
}

func TestABadAnnotationIsAFindingAndStartsNothing(t *testing.T) {
	t.Parallel()
	s, web, handover := start(t, scenario.PairOptions{Annotations: map[string]string{"handover.dev/max-surge": "lots"}}, scenario.RunOptions{})

	mark := web.Mark()
	mustContain(t, handover.AwaitFinding("InvalidSettings").Message, "handover.dev/max-surge", "lots")
	handover.AwaitMetric(1, "handover_finding", `finding="InvalidSettings"`, `name="blue"`)
	s.AwaitEvent("InvalidSettings", "lots")
	web.Release(green, "shop:2")
	handover.AwaitStall(web, machine.InvalidSettings)
	web.Untouched(mark)

	web.Annotate(blue, "handover.dev/max-surge", "2")
	handover.AwaitEnd(web, mark, green)
	handover.AwaitNoMetric("handover_finding")
	handover.Holds(web, mark, sixOn(green, "shop:2"))
}
