package handover

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// whileDraining waits for the old slot's last pod to go.
func (f flight) whileDraining() machine.Event {
	// Our own annotation bumps a slot's generation, so once finishing, an
	// unobserved spec is no reason to wait.
	if f.from.drained() || f.Finishing {
		return machine.Event{Name: evDrained, Cause: f.from.Name + " has no pods left"}
	}
	return machine.Event{}
}

// trackOldSlot keeps ZeroAt, once the new slot is filled.
func (p *pass) trackOldSlot() {
	f := p.flight()
	switch {
	case !f.Filled:
		return
	case f.from.Spec == 0:
		if f.ZeroAt.IsZero() && !f.isFrozenFor(f.to) {
			f.ZeroAt = p.now
		}
		return
	case f.ZeroAt.IsZero() || f.floor() > 0:
	// From here on it was revived after the settle time, which costs the floor a round trip.
	case p.tooManyReverts():
		p.take(machine.StallOf(p.revertedStall(machine.KindSlot, f.from.Writer)))
		return
	default:
		p.state.CountRevert(f.from.Writer, p.now)
	}
	f.ZeroAt, f.Finishing = time.Time{}, false
}
