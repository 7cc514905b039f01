package handover

import (
	"testing"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func TestMixesOfPhaseAndFlags(t *testing.T) {
	forward := record.Plan{Outcome: record.Completed}
	for name, c := range map[string]struct {
		state machine.State
		legal bool
	}{
		"at rest":                     {machine.State{Phase: machine.Steady}, true},
		"on hold with no handover":    {machine.State{Phase: machine.Held}, true},
		"transferring":                {machine.State{Phase: machine.Transferring, Handover: &machine.Handover{Plan: forward, Recorded: true, PauseProof: machine.PauseProof{PauseProven: true}}}, true},
		"transferring before a pause": {machine.State{Phase: machine.Transferring, Handover: &machine.Handover{Plan: forward, Recorded: true}}, false},
		"draining to an empty slot":   {machine.State{Phase: machine.Draining, Handover: &machine.Handover{Plan: forward}}, false},
		"parked while it moves":       {machine.State{Phase: machine.Pausing, Handover: &machine.Handover{Plan: forward, Standstill: &machine.Standstill{}}}, false},
		"rolling back forwards":       {machine.State{Phase: machine.RollingBack, Handover: &machine.Handover{Plan: forward}}, false},
		"a stall with no reason":      {machine.State{Phase: machine.Stalled}, false},
		"moving with no handover":     {machine.State{Phase: machine.Pausing}, false},
	} {
		if err := checkInvariants(&c.state); (err == nil) != c.legal {
			t.Errorf("%s: %v", name, err)
		}
	}
}
