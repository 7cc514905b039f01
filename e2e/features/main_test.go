//go:build e2e

// Package features tests scale-up-only, KEDA, steps, the Service switch and owners from config.
package features

import (
	"os"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

const (
	blue  = scenario.Blue
	green = scenario.Green

	newImage = "shop:2"
)

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

// site is a pair and a copy of Handover.
type site struct {
	*scenario.Scenario
	web      *scenario.Pair
	handover *scenario.Coordinator
	// mark is from just before the release.
	mark checks.Mark
}

func newSite(t testing.TB, options scenario.PairOptions) *site {
	t.Helper()
	s := &site{Scenario: scenario.New(t)}
	s.web = s.Pair(options)
	return s
}

func (s *site) run(config string) {
	s.Helper()
	s.handover = s.Run(scenario.RunOptions{Config: config})
	s.handover.AwaitSeen(s.web)
	s.mark = s.web.Mark()
}

// crash is kill -9, and a start with an empty store.
func (s *site) crash() {
	s.Helper()
	s.handover.LoseStore()
	s.handover.Restart()
}

// holdHalfway makes a handover of six stop with two pods moved, since the old ones never end.
func (s *site) holdHalfway() {
	s.Node.SetNeverEnds(s.Namespace, actors.ImageContains(scenario.FirstImage))
}

func (s *site) awaitHalfway() {
	s.Helper()
	s.Await("two pods to have moved", func() bool {
		now := s.web.Now().Slots
		return now[blue].Terminating == 2 && now[green].Available == 2
	})
}

func (s *site) letGo() {
	s.Node.SetNeverEnds(s.Namespace, nil)
	s.Node.SetNeverReady(s.Namespace, nil)
}

// runOutOfTime shortens the deadline only once the handover stands still, so that a busy machine
// cannot bring another stall first.
func (s *site) runOutOfTime(reason machine.Reason) status.Stall {
	s.Helper()
	var stall status.Stall
	// Some stalls are tried again after the deadline, which may come before the long one is back.
	s.Await("the stall to last", func() bool {
		s.web.Annotate(blue, "handover.dev/progress-deadline", "1s")
		stall = s.handover.AwaitStall(s.web, reason)
		s.web.Annotate(blue, "handover.dev/progress-deadline", "10m")
		return s.handover.AwaitSeen(s.web).Stall != nil
	})
	s.handover.AwaitMetric(1, "handover_workload_stalled", `reason="`+string(reason)+`"`)
	return stall
}

func (s *site) awaitReplicas(slot scenario.Slot, replicas int32) {
	s.Helper()
	s.Await(s.web.Slots[slot]+" to be scaled", func() bool { return *s.web.Deployment(slot).Spec.Replicas == replicas })
}

// awaitUnready waits until the pause is confirmed and the new slot has pods that do not get ready.
func (s *site) awaitUnready(replicas int32) {
	s.Helper()
	s.handover.AwaitPhase(s.web, machine.Transferring)
	s.awaitReplicas(green, replicas)
}

// ends waits for the end of the handover to newImage, and checks the guarantees.
func (s *site) ends(on scenario.Slot, outcome record.Outcome, floor, ceiling int) checks.History {
	s.Helper()
	if got := s.handover.AwaitEnd(s.web, s.mark, on).Outcome; got != outcome {
		s.Errorf("the outcome is %s, want %s", got, outcome)
	}
	s.handover.AwaitMetric(1, "handover_handovers_total", `outcome="`+string(outcome)+`"`)
	return s.handover.Holds(s.web, s.mark, scenario.Expect{On: on, Floor: floor, Ceiling: ceiling, Releases: []string{newImage}})
}

func (s *site) statusSays(parts ...string) {
	s.Helper()
	scenario.MustContain(s, s.handover.Do("status", s.web.Name), parts...)
}
