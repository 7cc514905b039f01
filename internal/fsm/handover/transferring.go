package handover

import (
	"fmt"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// whileTransferring waits for the new slot to have its step's share, or all of N.
func (f flight) whileTransferring() machine.Event {
	step, pending := f.steps().Current()
	switch {
	case !f.PauseProven:
		return machine.Event{Name: evPauseLost, Cause: "an HPA is no longer paused"}
	case !pending:
		return f.filledIfFull()
	case f.to.pods.UpdatedAvailable() < f.share(), f.newPodsCrash(), f.limits().oldAtLeast < f.from.Spec:
		return machine.Event{}
	case step.HasGate() && f.from.pods.Leaving() > f.from.pods.Terminating:
		// The HPA that a gate gives back would count a pod that is yet to be told to end.
		return machine.Event{}
	case step.HasGate():
		return machine.Event{Name: evGateReached, Cause: fmt.Sprintf("step %d has %d available", f.Plan.Step+1, f.to.pods.UpdatedAvailable())}
	}
	return machine.Event{Name: evStepOpen}
}

func (f flight) filledIfFull() machine.Event {
	if f.PauseProven && f.Recorded && f.newSlotIsFull() && !f.newPodsCrash() && f.passed(f.limits().resumeAt) {
		return machine.Event{Name: evFilled, Cause: fmt.Sprintf("%s has %d available", f.to.Name, f.to.pods.UpdatedAvailable())}
	}
	return machine.Event{}
}

// newSlotIsFull says that the new slot has N available, and the traffic.
func (f flight) newSlotIsFull() bool {
	return !f.to.Missing && f.to.pods.UpdatedAvailable() >= f.Plan.N && f.trafficArrived()
}
