// Package fsm decides what a handover does next. It has no client, no clock and no I/O.
//
// It is the API for a program that observes, stores and writes by itself. The decisions are in internal/fsm.
package fsm

import (
	"time"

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
	// Transition is one change of phase.
	Transition = machine.Transition
)

const (
	// KindSlot is the kind of a slot's Object.
	KindSlot = machine.KindSlot
	// AnnotationRecord is the annotation that a slot's Record is read from.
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

// Decide works out the next step of one workload. [handover.Decide] says what the caller owes it.
func Decide(state State, obs Observation, now time.Time) (Decision, error) {
	return handover.Decide(state, obs, now)
}
