// Package machine is what the handover, the protection and the guarded rollout have in common: their phases, the state
// that is stored, the writes that they ask for, and the table that moves them from phase to phase.
package machine

import (
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
)

// Decision is the result of one pass.
type Decision struct {
	State       State
	Transitions []Transition
	// Actions are in order of preference, and each is safe by itself.
	Actions []Action
	Notes   []Note
	// Check asks the caller to run a step's query, unless it is under way, and
	// to pass the result in later observations.
	Check *steps.Check
	// Measure asks the caller to keep the observation's Load current. Without it, the caller forgets what it has measured.
	Measure *Measurement
	// WatchRestarts names the slot whose latest restart the caller has to keep current, if any.
	WatchRestarts string
	// Ended is set in the pass that ends a handover.
	Ended *record.Ending
	// Wake is when to decide again even if nothing changes; zero is never.
	Wake time.Time
	// Forget says that the workload is released and bears no mark of ours.
	Forget bool
}

// AddsPods says that an action makes room for more pods. Surge then rests on
// every pod being known, even one that came and went unseen by a cache.
func (d Decision) AddsPods() bool {
	return slices.ContainsFunc(d.Actions, func(a Action) bool {
		return a.Scale != nil && a.Scale.To > a.Scale.From
	})
}

// Tell adds news for the workload's users.
func (d *Decision) Tell(reason, message string) {
	d.Notes = append(d.Notes, Note{Reason: reason, Message: message})
}

// Warn adds bad news.
func (d *Decision) Warn(reason, message string) {
	d.Notes = append(d.Notes, Note{Reason: reason, Message: message, Warning: true})
}

// Note is news for the workload's users, fit for a Kubernetes Event.
type Note struct {
	Reason, Message string
	Warning         bool
}

// Measurement asks how many pods the load needs.
type Measurement struct {
	// Autoscaler is the one to go by, and ScaleUp the selectPolicy that its user wants.
	Autoscaler Object
	ScaleUp    string
	// Count is the replicas that there are.
	Count  int32
	WarmUp time.Duration
	// NotBefore says that a result from before then is of no use.
	NotBefore time.Time
}

// Load is the result of a [Measurement].
type Load struct {
	// At is when that began.
	At time.Time
	// Need is how many pods the real load calls for, if that is more than there are.
	Need int32
	// Unknown is why Need may be too low or too high.
	Unknown string
	// Blind says that some metric cannot be read at all, and Warm that no ready pod would mislead the autoscaler.
	Blind, Warm bool
}

// Transition is one move of the machine.
type Transition struct {
	At     time.Time `json:"at"`
	From   Phase     `json:"from"`
	To     Phase     `json:"to"`
	Cause  string    `json:"cause"`
	N      int32     `json:"n"`
	Counts [2]Count  `json:"counts"`
}

// Count is a slot's size at a transition.
type Count struct {
	Slot      string `json:"slot"`
	Desired   int32  `json:"desired"`
	Available int32  `json:"available"`
}
