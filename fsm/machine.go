package fsm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	machine "github.com/looplab/fsm"
)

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
)

var anyPhase = []Phase{Steady, Queued, Pausing, Transferring, Waiting, Resuming, Draining, Settling, RollingBack, Held, Stalled}

type eventName string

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
	evStall       eventName = "stall"
	evDrainOn     eventName = "drain_on"
	evHold        eventName = "hold"
	evRest        eventName = "rest"
	evQueue       eventName = "queue"
)

// transitions is the one place that says which event leads from which phase to which.
var transitions = machine.Events{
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

func edge(name eventName, to Phase, from ...Phase) machine.EventDesc {
	desc := machine.EventDesc{Name: string(name), Dst: string(to)}
	for _, phase := range from {
		desc.Src = append(desc.Src, string(phase))
	}
	return desc
}

var handoverMachine = newMachine(transitions)

// newMachine returns a pool, whose machines are set to the stored phase for each event, so that none can disagree with it.
func newMachine(table machine.Events) *sync.Pool {
	return &sync.Pool{New: func() any { return machine.NewFSM(string(Steady), table, nil) }}
}

// phaseAfter takes no context, since a cancelled one wedges a machine for good.
func phaseAfter(machines *sync.Pool, from Phase, name eventName) (Phase, error) {
	m := machines.Get().(*machine.FSM)
	defer machines.Put(m)
	m.SetState(string(from))
	if err := m.Event(context.Background(), string(name)); err != nil && !errors.As(err, new(machine.NoTransitionError)) {
		return from, fmt.Errorf("event %s in phase %s: %w", name, from, err)
	}
	return Phase(m.Current()), nil
}

// Diagram draws the machine as a Mermaid state diagram, without the events that leave the phase as it is.
func Diagram() (string, error) {
	moves := slices.Clone(transitions)
	for i, move := range moves {
		moves[i].Src = slices.DeleteFunc(slices.Clone(move.Src), func(from string) bool { return from == move.Dst })
	}
	text, err := machine.VisualizeForMermaidWithGraphType(machine.NewFSM(string(Steady), moves, nil), machine.StateDiagram)
	return strings.TrimSpace(text), err
}
