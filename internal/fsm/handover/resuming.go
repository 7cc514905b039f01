package handover

import "github.com/handover-dev/handover/internal/fsm/machine"

// whileResuming waits for the autoscaler to be live on the new slot.
func (f flight) whileResuming() machine.Event {
	if f.resumed() {
		return machine.Event{Name: evResumed, Cause: "autoscaling is on " + f.to.Name}
	}
	return machine.Event{}
}

// resumed says that the new slot's autoscaler is live there, with its floor.
func (f flight) resumed() bool {
	a, floor := f.autoscalerFor(f.to), f.floor()
	if a == nil {
		return true
	}
	undercut := a.Idle != nil && floor > 0
	return a.Target == f.Plan.To && a.Min >= min(floor, a.Max) && !undercut
}
