package protection

import "github.com/handover-dev/handover/internal/fsm/machine"

const (
	evRollout machine.EventName = "rollout"
	evPause   machine.EventName = "pause"
	evThaw    machine.EventName = "thaw"
)

// transitions is the second machine. It holds one autoscaler still: through a
// rollout of its target, or while someone has paused it.
var transitions = []machine.Edge{
	machine.NewEdge(evRollout, machine.Protecting, machine.Steady, machine.Paused, machine.Settling, machine.Stalled),
	machine.NewEdge(evPause, machine.Paused, machine.Steady, machine.Protecting, machine.Settling, machine.Stalled),
	machine.NewEdge(evThaw, machine.Settling, machine.Steady, machine.Protecting, machine.Paused, machine.Stalled),
	machine.NewEdge(machine.StallEvent, machine.Stalled, machine.Steady, machine.Protecting, machine.Paused, machine.Settling, machine.Stalled),
	machine.NewEdge(machine.RestEvent, machine.Steady, machine.Steady, machine.Protecting, machine.Paused, machine.Settling, machine.Stalled),
}

var table = machine.NewTable(transitions...)
