package fsm

import "fmt"

// whileTransferring waits for the new slot to have its step's share, or all of N.
func (f flight) whileTransferring() event {
	step, pending := f.steps().Current()
	switch {
	case !f.Quiet:
		return event{name: evPauseLost, cause: "an HPA is no longer paused"}
	case !pending:
		return f.filledIfFull()
	case f.to.pods.Proven() < f.share(), f.unsteady(), f.limits().oldAtLeast < f.from.Spec:
		return event{}
	case step.HasGate() && f.from.pods.Leaving() > f.from.pods.Terminating:
		// The HPA that a gate gives back would count a pod that is yet to be told to end.
		return event{}
	case step.HasGate():
		return event{name: evGateReached, cause: fmt.Sprintf("step %d has %d available", f.Plan.Step+1, f.to.pods.Proven())}
	}
	return event{name: evStepOpen}
}

func (f flight) filledIfFull() event {
	if f.Quiet && f.Recorded && f.newSlotIsFull() && !f.unsteady() && f.passed(f.limits().resumeAt) {
		return event{name: evFilled, cause: fmt.Sprintf("%s has %d available", f.to.Name, f.to.pods.Proven())}
	}
	return event{}
}

// newSlotIsFull says that the new slot has N available, and the traffic.
func (f flight) newSlotIsFull() bool {
	return !f.to.Missing && f.to.pods.Proven() >= f.Plan.N && f.trafficArrived()
}
