//go:build e2e

package features

import (
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// noWriteTo looks only at one pair's objects, which have its name.
func noWriteTo(t *testing.T, p *scenario.Pair, mark checks.Mark) {
	t.Helper()
	for _, write := range p.Since(mark).Writes {
		if write.Resource != "events" && strings.HasPrefix(write.Name, p.Name) {
			t.Errorf("while %s waits: %v", p.Name, write)
		}
	}
}

func TestMaxConcurrentLetsHandoversThroughInOrder(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	pairs, marks := map[string]*scenario.Pair{}, map[string]checks.Mark{}
	for _, name := range []string{"back", "first", "second", "third"} {
		pairs[name] = s.Pair(scenario.PairOptions{Name: name, Replicas: 2, Annotations: map[string]string{"handover.dev/settle": "0s"}})
	}
	handover := s.Run(scenario.RunOptions{Config: "maxConcurrent: 1"})
	release := func(name string, gated bool) {
		if gated {
			pairs[name].Annotate(blue, "handover.dev/steps", "[{percent: 50, approval: true}]")
		}
		handover.AwaitSeen(pairs[name])
		marks[name] = pairs[name].Mark()
		pairs[name].Release(green, newImage)
	}
	queued := func(names ...string) {
		t.Helper()
		for _, name := range names {
			if w := handover.AwaitPhase(pairs[name], machine.Queued); w.Stall != nil || !w.PausedSince.IsZero() || w.Queued != pairs[name].Slots[green] {
				t.Errorf("%s waits as %+v", name, w)
			}
			noWriteTo(t, pairs[name], marks[name])
		}
	}
	release("back", false)
	handover.AwaitEnd(pairs["back"], marks["back"], green)

	// The order is that of arrival, and not of the names.
	release("third", true)
	handover.AwaitPhase(pairs["third"], machine.Waiting)
	release("second", true)
	queued("second")
	release("first", false)
	queued("first")
	handover.AwaitMetric(2, "handover_workload_phase", `phase="Queued"`)
	handover.AwaitNoMetric("handover_workload_stalled")

	handover.Restart()
	marks["back"] = pairs["back"].Mark()
	handover.Do("switch", "back", "--to", pairs["back"].Slots[blue])
	handover.AwaitEnd(pairs["back"], marks["back"], blue)
	queued("second", "first")

	handover.Do("continue", "third")
	handover.AwaitPhase(pairs["second"], machine.Waiting)
	queued("first")
	handover.Do("continue", "second")
	for _, name := range []string{"third", "second", "first"} {
		handover.AwaitEnd(pairs[name], marks[name], green)
	}
	if history := handover.Do("history", "first"); !strings.Contains(history, "Queued") {
		t.Errorf("the wait is not in the history:\n%s", history)
	}
}

func TestANewLeaderCountsWhatIsInFlight(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	first := s.Pair(scenario.PairOptions{Name: "zebra", Replicas: 2, Annotations: map[string]string{"handover.dev/steps": "[{percent: 50, approval: true}]"}})
	second := s.Pair(scenario.PairOptions{Name: "aardvark", Replicas: 2})
	handover := s.Run(scenario.RunOptions{Config: "maxConcurrent: 1"})
	handover.Do("switch", first.Name, "--to", first.Slots[green])
	handover.AwaitPhase(first, machine.Waiting)
	handover.Kill()
	scenario.MustExit(t, s.Ask("switch", second.Name, "--to", second.Slots[green]), 0)
	mark := second.Mark()
	handover.LoseStore()
	handover.Start()
	handover.AwaitPhase(first, machine.Waiting)
	handover.AwaitPhase(second, machine.Queued)
	s.AwaitSyncs(3)
	noWriteTo(t, second, mark)

	handover.Do("abort", second.Name)
	handover.AwaitPhase(second, machine.Steady)
	second.AwaitCounts(2, 0)
}
