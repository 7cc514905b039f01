package handover

import (
	"testing"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func TestDrainPacingCountsThePodsThatAreEnding(t *testing.T) {
	full := Slot{Spec: 6, Observed: true, Replicas: 6, Updated: 6, Ready: 6, Available: 6, Pods: 6}
	for terminating, want := range map[int32]int32{0: 4, 1: 5, 2: 6} {
		old := full
		old.Pods, old.Terminating = 6+terminating, terminating
		// Until the pause is confirmed, the old slot is held whatever the features say.
		f := flightOf(machine.Transferring, machine.Handover{Plan: record.Plan{N: 6}, PauseProof: machine.PauseProof{PauseProven: true}}, old, full, machine.Settings{MaxSurge: machine.Amount{Value: 6}, DrainStep: 2})
		if got := f.limits().oldCount(); got != want {
			t.Errorf("with %d terminating it may shrink to %d, want %d", terminating, got, want)
		}
	}
}
