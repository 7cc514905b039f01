package handover

import (
	"fmt"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// HoldByAbort is the text of the hold that an abort leaves on a declared slot.
const HoldByAbort = "aborted"

// whileHeld is asked only once the hold is gone.
func (f flight) whileHeld() machine.Event { return f.try("the hold was lifted") }

// onHold lets a handover that has only to clean up do so.
func (f flight) onHold() bool { return f.obs.Hold != "" && !f.Finishing }

func (v *view) hold() machine.Event {
	return machine.Event{Name: evHold, Cause: "on hold: " + v.obs.Hold}
}

func (p *pass) announceHold() {
	p.tell("HandoverHeld", fmt.Sprintf("On hold (%s). Go on with %s", p.obs.Hold, p.command("continue")))
}

// abortHoldIsObsolete says that the hold is an abort's, and that another slot is declared by now.
func (v *view) abortHoldIsObsolete() bool {
	s := v.state
	declared := v.obs.Named != "" && v.obs.Named == s.Active && s.Due == nil
	return v.obs.Hold == HoldByAbort && declared && s.Rejected == nil
}
