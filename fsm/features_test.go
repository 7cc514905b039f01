package fsm

import "testing"

func TestDrainPacingCountsThePodsThatAreEnding(t *testing.T) {
	full := Slot{Spec: 6, Observed: true, Replicas: 6, Updated: 6, Ready: 6, Available: 6, Pods: 6}
	for terminating, want := range map[int32]int32{0: 4, 1: 5, 2: 6} {
		old := full
		old.Pods, old.Terminating = 6+terminating, terminating
		// Until the pause is confirmed, the old slot is held whatever the features say.
		f := flightOf(Transferring, Handover{Plan: Plan{N: 6}, PauseProof: PauseProof{Quiet: true}}, old, full, Settings{MaxSurge: Amount{Value: 6}, DrainStep: 2})
		if got := f.limits().oldCount(); got != want {
			t.Errorf("with %d terminating it may shrink to %d, want %d", terminating, got, want)
		}
	}
}
