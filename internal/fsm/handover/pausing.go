package handover

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// whilePausing waits until the plan is in the cluster and no autoscaler can undo the transfer.
func (f flight) whilePausing() machine.Event {
	if f.PauseProven && f.Recorded {
		return machine.Event{Name: evPaused, Cause: "autoscaling is paused"}
	}
	return machine.Event{}
}

// pauseSeen says that each autoscaler is out of the way, and how long a write of one may still come.
func (f flight) pauseSeen() (seen bool, grace time.Duration) {
	// Going back to a full slot must work with the HPA controller down.
	mayBeOnNewSlot := f.Filled || goesBack(f.Plan) && f.newSlotIsFull()
	for _, a := range f.autoscalers {
		switch {
		case a.Slot() == f.Plan.To && mayBeOnNewSlot:
		case !a.paused() || !a.SawPause:
			return false, 0
		default:
			grace = max(grace, a.Grace)
		}
	}
	return true, grace
}

func (f flight) graceEnds() time.Time {
	_, grace := f.pauseSeen()
	return f.SeenAt.Add(grace)
}

// trackPause keeps PauseProven, in every phase that moves.
func (p *pass) trackPause() {
	f := p.flight()
	seen, grace := f.pauseSeen()
	if !seen {
		f.SeenAt = time.Time{}
	} else if grace > 0 && f.SeenAt.IsZero() {
		f.SeenAt = p.now
	}
	if f.PauseProven = seen && (grace == 0 || p.passed(f.SeenAt.Add(grace))); f.PauseProven {
		f.SharedLoad, f.SharedWith = 0, ""
	}
}
