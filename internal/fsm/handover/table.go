package handover

import "github.com/handover-dev/handover/internal/fsm/machine"

var anyPhase = []machine.Phase{
	machine.Steady, machine.Queued, machine.Pausing, machine.Transferring, machine.Waiting, machine.Resuming,
	machine.Draining, machine.Settling, machine.RollingBack, machine.Held, machine.Stalled,
}

const (
	evTry         machine.EventName = "try"
	evRollBack    machine.EventName = "roll_back"
	evPaused      machine.EventName = "paused"
	evPauseLost   machine.EventName = "pause_lost"
	evStepOpen    machine.EventName = "step_open"
	evGateReached machine.EventName = "gate_reached"
	evGatePassed  machine.EventName = "gate_passed"
	evFilled      machine.EventName = "filled"
	evResumed     machine.EventName = "resumed"
	evDrained     machine.EventName = "drained"
	evRevived     machine.EventName = "revived"
	evSettled     machine.EventName = "settled"
	evFinished    machine.EventName = "finished"
	evDrainOn     machine.EventName = "drain_on"
	evHold        machine.EventName = "hold"
	evQueue       machine.EventName = "queue"
)

// transitions is the one place that says which event leads from which phase to which.
var transitions = []machine.Edge{
	machine.NewEdge(evQueue, machine.Queued, machine.Steady, machine.Queued, machine.Held, machine.Stalled),
	machine.NewEdge(evTry, machine.Pausing, anyPhase...),
	machine.NewEdge(evPaused, machine.Transferring, machine.Pausing),
	machine.NewEdge(evPauseLost, machine.Pausing, machine.Transferring),
	machine.NewEdge(evStepOpen, machine.Transferring, machine.Transferring),
	machine.NewEdge(evGateReached, machine.Waiting, machine.Transferring),
	machine.NewEdge(evGatePassed, machine.Pausing, machine.Waiting),
	machine.NewEdge(evFilled, machine.Resuming, machine.Transferring, machine.RollingBack),
	machine.NewEdge(evResumed, machine.Draining, machine.Resuming),
	machine.NewEdge(evDrained, machine.Settling, machine.Draining),
	machine.NewEdge(evRevived, machine.Draining, machine.Settling),
	machine.NewEdge(evSettled, machine.Settling, machine.Settling),
	machine.NewEdge(evFinished, machine.Steady, machine.Settling),

	machine.NewEdge(evRollBack, machine.RollingBack, anyPhase...),
	machine.NewEdge(machine.StallEvent, machine.Stalled, anyPhase...),
	machine.NewEdge(evDrainOn, machine.Draining, machine.Stalled),
	machine.NewEdge(evHold, machine.Held, anyPhase...),
	machine.NewEdge(machine.RestEvent, machine.Steady, anyPhase...),
}

var table = machine.NewTable(transitions...)

// Diagram draws the handover's machine as a Mermaid state diagram.
func Diagram() (string, error) { return table.Diagram() }
