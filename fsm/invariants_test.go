package fsm

import "testing"

func TestMixesOfPhaseAndFlags(t *testing.T) {
	forward := Plan{Outcome: Completed}
	for name, c := range map[string]struct {
		state State
		legal bool
	}{
		"at rest":                     {State{Phase: Steady}, true},
		"on hold with no handover":    {State{Phase: Held}, true},
		"transferring":                {State{Phase: Transferring, Handover: &Handover{Plan: forward, Recorded: true, PauseProof: PauseProof{Quiet: true}}}, true},
		"transferring before a pause": {State{Phase: Transferring, Handover: &Handover{Plan: forward, Recorded: true}}, false},
		"draining to an empty slot":   {State{Phase: Draining, Handover: &Handover{Plan: forward}}, false},
		"parked while it moves":       {State{Phase: Pausing, Handover: &Handover{Plan: forward, Park: &Park{}}}, false},
		"rolling back forwards":       {State{Phase: RollingBack, Handover: &Handover{Plan: forward}}, false},
		"a stall with no reason":      {State{Phase: Stalled}, false},
		"moving with no handover":     {State{Phase: Pausing}, false},
	} {
		if err := checkInvariants(&c.state); (err == nil) != c.legal {
			t.Errorf("%s: %v", name, err)
		}
	}
}
