//go:build e2e

package rivals

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/fsm"
)

func TestTheCommandsOfStallsWorkWhenPasted(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.web.Scale(green, 1)
	s.handover.Paste(s.handover.AwaitFinding("IdleSlotRunning").Cure)
	s.web.AwaitCounts(3, 0)

	s.allowReady(1)
	s.web.Patch(green, `{"spec":{"paused":true}}`)
	s.web.Release(green, second)
	s.handover.Paste(s.handover.AwaitStall(s.web, fsm.SlotPaused).Next)
	s.awaitHalfway()

	mustContain(t, s.handover.Paste(s.stall(fsm.PodsNotReady).Next), "green-")
	run := s.viewer()
	s.awaitOutput(run, "handover explain deployment/green", "status")
	mustContain(t, s.handover.Paste(run("status").Stdout), "2 of 2 pods updated, 1 available")

	s.web.Delete(green)
	mustContain(t, s.handover.Paste(s.handover.AwaitStall(s.web, fsm.SlotMissing).Next), "abort requested")
}
