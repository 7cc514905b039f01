// Package fsm decides what a handover does next. It has no client, no clock and no I/O.
//
// It is the API for a program that observes, stores and writes by itself. The examples show the fields
// that such a program fills in and reads. Steps, the switch of a Service and profiles of operators need coordinator.Run.
package fsm

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

// What goes into a decision, and what comes out.
type (
	// Observation is one workload as it stands in the cluster.
	Observation = handover.Observation
	// Slot is one of its two Deployments.
	Slot = handover.Slot
	// Autoscaler is an HPA that scales a slot.
	Autoscaler = autoscaler.Autoscaler
	// Object names an object as it was read.
	Object = machine.Object
	// Settings tune a workload's handovers.
	Settings = machine.Settings
	// Amount is a number of pods, or a percentage.
	Amount = machine.Amount
	// State is what is stored for one workload.
	State = machine.State
	// Decision is the result of one pass.
	Decision = machine.Decision
	// Action is one write to the cluster.
	Action = machine.Action
	// Transition is one change of phase.
	Transition = machine.Transition
)

const (
	// KindSlot is the kind of a slot's Object.
	KindSlot = machine.KindSlot
	// KindAutoscaler is that of an autoscaler's.
	KindAutoscaler = machine.KindAutoscaler
	// AnnotationRecord is the annotation that the Record of a slot or an autoscaler is read from.
	AnnotationRecord = keys.Undo
)

// The phases of a handover that goes well.
const (
	Steady       = machine.Steady
	Pausing      = machine.Pausing
	Transferring = machine.Transferring
	Resuming     = machine.Resuming
	Draining     = machine.Draining
	Settling     = machine.Settling
)

// Decide works out the next step of one workload. The caller:
//
//  1. Reads the HPAs and then the Deployments from the API server, and not from a cache. The counts of pods may be
//     cached, unless Slot.LacksPods or Decision.AddsPods. For a slot that is State.Cut, it reads the ReplicaSets,
//     for Slot.Lagging, and then the pods.
//  2. Calls Decide, and stores Decision.State before it writes anything.
//  3. Tries Decision.Actions in order until the cluster accepts one, and reports that one to State.Did.
//  4. Begins again after a write, when the objects change, and at Decision.Wake.
//
// An error is a bug in this package; the caller must then write nothing.
func Decide(state State, obs Observation, now time.Time) (Decision, error) {
	return handover.Decide(state, obs, now)
}
