package fsm

// Phase is where a workload stands.
type Phase string

// The phases. Their names appear in metrics and in the HTTP API.
const (
	Steady       Phase = "Steady"
	Pausing      Phase = "Pausing"
	Transferring Phase = "Transferring"
	Waiting      Phase = "Waiting"
	Resuming     Phase = "Resuming"
	Draining     Phase = "Draining"
	Settling     Phase = "Settling"
	RollingBack  Phase = "RollingBack"
	Held         Phase = "Held"
	Stalled      Phase = "Stalled"
	// Queued is the phase of a handover that is due, while too many others are in flight. Nothing is written meanwhile.
	Queued Phase = "Queued"
	// Protecting and Paused are those of a protection alone, which shares Steady, Settling and Stalled with a handover.
	Protecting Phase = "Protecting"
	Paused     Phase = "Paused"
)

var anyPhase = []Phase{Steady, Queued, Pausing, Transferring, Waiting, Resuming, Draining, Settling, RollingBack, Held, Stalled}

const (
	evTry         eventName = "try"
	evRollBack    eventName = "roll_back"
	evPaused      eventName = "paused"
	evPauseLost   eventName = "pause_lost"
	evStepOpen    eventName = "step_open"
	evGateReached eventName = "gate_reached"
	evGatePassed  eventName = "gate_passed"
	evFilled      eventName = "filled"
	evResumed     eventName = "resumed"
	evDrained     eventName = "drained"
	evRevived     eventName = "revived"
	evSettled     eventName = "settled"
	evFinished    eventName = "finished"
	evDrainOn     eventName = "drain_on"
	evHold        eventName = "hold"
	evQueue       eventName = "queue"
)

// transitions is the one place that says which event leads from which phase to which.
var transitions = []Edge{
	edge(evQueue, Queued, Steady, Queued, Held, Stalled),
	edge(evTry, Pausing, anyPhase...),
	edge(evPaused, Transferring, Pausing),
	edge(evPauseLost, Pausing, Transferring),
	edge(evStepOpen, Transferring, Transferring),
	edge(evGateReached, Waiting, Transferring),
	edge(evGatePassed, Pausing, Waiting),
	edge(evFilled, Resuming, Transferring, RollingBack),
	edge(evResumed, Draining, Resuming),
	edge(evDrained, Settling, Draining),
	edge(evRevived, Draining, Settling),
	edge(evSettled, Settling, Settling),
	edge(evFinished, Steady, Settling),

	edge(evRollBack, RollingBack, anyPhase...),
	edge(evStall, Stalled, anyPhase...),
	edge(evDrainOn, Draining, Stalled),
	edge(evHold, Held, anyPhase...),
	edge(evRest, Steady, anyPhase...),
}

var handoverMachine = newMachine(transitions...)

// Diagram draws the handover's machine as a Mermaid state diagram.
func Diagram() (string, error) { return handoverMachine.Diagram() }
