//go:build e2e

package faults

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

// day is far beyond each deadline and settle time here.
const day = 24 * time.Hour

// runWithClock starts a copy, and returns a function that sets how far its wall clock is off and
// waits until the copy has decided by that clock.
func (s *story) runWithClock(config string) (*scenario.Coordinator, func(time.Duration) status.Workload) {
	s.Helper()
	file := filepath.Join(s.TempDir(), "skew")
	c := s.run(scenario.RunOptions{Config: config, Env: []string{"HANDOVER_FAIL_CLOCK=" + file}})
	var last time.Duration
	return c, func(skew time.Duration) status.Workload {
		s.Helper()
		before := s.gauge(c, lastProgress)
		// Half a file would be one more jump.
		s.Must(os.WriteFile(file+".new", []byte(skew.String()), 0o600))
		s.Must(os.Rename(file+".new", file))
		s.web.Annotate(blue, "example.com/clock", skew.String())
		w := c.AwaitSeen(s.web)
		if moved := s.gauge(c, lastProgress) - before; math.Abs(moved-(skew-last).Seconds()) > 1 {
			s.Errorf("the clock jumped by %s, and the time of the last progress by %.0fs", skew-last, moved)
		}
		last = skew
		return w
	}
}

func TestAClockThatJumpsNeitherBringsADeadlineForwardNorPutsItOff(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover, setClock := s.runWithClock("")
	s.midway(handover)

	for _, skew := range []time.Duration{day, -day} {
		if w := setClock(skew); w.Phase != machine.Transferring {
			t.Fatalf("with the clock off by %s it is %s: %+v", skew, w.Phase, w.Stall)
		}
	}
	s.web.Annotate(blue, "handover.dev/progress-deadline", "3s")
	handover.AwaitStall(s.web, machine.PodsNotReady)

	s.web.Annotate(blue, "handover.dev/progress-deadline", "10m")
	handover.AwaitSeen(s.web)
	s.savedTheOriginal(s.finish(handover), blue)
}

func TestAClockThatJumpsNeitherEndsSettlingNorDrawsItOut(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover, setClock := s.runWithClock("defaults: {settle: 1h}")
	s.web.Release(green, "shop:2")
	handover.AwaitPhase(s.web, machine.Settling)

	for _, skew := range []time.Duration{day, -day} {
		w := setClock(skew)
		if floor := *s.web.HPA(0).Spec.MinReplicas; w.Phase != machine.Settling || floor != replicas {
			t.Fatalf("with the clock off by %s it is %s, with a minimum of %d", skew, w.Phase, floor)
		}
	}
	s.web.Annotate(blue, "handover.dev/settle", "3s")
	s.finish(handover)
	if took, _ := handover.Metric("handover_phase_duration_seconds_sum", `phase="Settling"`); took <= 0 || took > (day/2).Seconds() {
		t.Errorf("settling counts as having taken %.0fs", took)
	}
	if took, _ := handover.Metric("handover_duration_seconds_sum"); took <= 0 || took > (day/2).Seconds() {
		t.Errorf("the handover counts as having taken %.0fs", took)
	}
}
