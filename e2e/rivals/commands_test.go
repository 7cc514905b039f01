//go:build e2e

package rivals

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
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
	s.handover.Paste(s.handover.AwaitStall(s.web, machine.SlotPaused).Next)
	s.awaitHalfway()

	mustContain(t, s.handover.Paste(s.stall(machine.PodsNotReady).Next), "green-")
	run := s.viewer()
	s.awaitOutput(run, "handover explain deployment/green", "status")
	mustContain(t, s.handover.Paste(run("status").Stdout), "2 of 2 pods updated, 1 available")

	s.web.Delete(green)
	mustContain(t, s.handover.Paste(s.handover.AwaitStall(s.web, machine.SlotMissing).Next), "abort requested")
}

func TestThePatchThatAStallSuggestsRaisesTheMaximum(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{Layout: scenario.HPAPerSlot}, scenario.RunOptions{})
	s.web.PatchHPA(1, `{"spec":{"minReplicas":1,"maxReplicas":2}}`)
	s.handover.AwaitStatus(s.web, "to see the maximum", func(w status.Workload) bool {
		return slices.ContainsFunc(w.Autoscalers, func(a status.Autoscaler) bool { return a.MaxReplicas == 2 })
	})
	s.web.Release(green, second)
	s.handover.Paste(s.handover.AwaitStall(s.web, machine.MaximumTooLow).Next)
	s.web.AwaitAllOn(green, 3)
}

func TestTheRestoreThatAStallSuggestsEndsTheHandover(t *testing.T) {
	t.Parallel()
	for reason, reach := range map[machine.Reason]func(*story){
		machine.OtherCoordinator: func(s *story) { s.handover.Flags = []string{"--name", "other"} },
		machine.NewerRecord:      func(s *story) { s.writeRecord(`{"version":99}`, "{}") },
		"InternalError": func(s *story) {
			bug := filepath.Join(s.TempDir(), "bug")
			s.Must(os.WriteFile(bug, []byte(s.web.Name), 0o600))
			s.handover.Env = []string{"HANDOVER_FAIL_DECIDE=" + bug}
		},
	} {
		t.Run(string(reason), func(t *testing.T) {
			t.Parallel()
			s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
			s.halfway()
			s.handover.Kill()
			s.handover.LoseStore()
			reach(s)
			s.handover.Start()
			s.handover.Paste(s.handover.AwaitStall(s.web, reason).Next)
			s.awaitNoRecord()
			s.web.AwaitHPAOn(blue)
		})
	}
}
