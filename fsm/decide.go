// Package fsm decides what a handover does next.
//
// It has no client, no clock and no I/O. [Decide] takes what was stored, what
// is in the cluster and the time, and returns what to store and what to write.
// Any pass can start from any state, so a crash needs no special path.
package fsm

import (
	"slices"
	"time"
)

// Decide works out the next step of one workload.
//
// The caller stores Decision.State first. It then tries the actions in order
// until the cluster accepts one, reports that to [State.Did], looks again and
// decides again. An observation that leads to a write must be read from the
// API server, the HPAs before the slots, and not from a cache. Only the counts
// of pods may be cached, unless [Slot.LacksPods] or [Decision.AddsPods].
// For a slot that is [State.Cut], it must read [Slot.Lagging] and then the pods.
//
// An error is a bug in this package; the caller must then write nothing.
func Decide(state State, obs Observation, now time.Time) (Decision, error) {
	p := newPass(state, obs, now)
	if stall := p.foreignRecord(); stall != nil {
		p.standAside(*stall)
		return p.decision()
	}
	p.recoverRecord()
	p.reviewRejection()
	p.announceStatements()
	if p.mustLetGo() {
		p.restore()
	} else {
		p.chooseDirection()
		p.takeEvents()
		p.planWrites()
		p.holdBackFights()
		p.stallIfStuck()
		p.refreshStall()
		p.nudgeOperator()
	}
	// These go first: a rejection has to be in the cluster before its record is gone.
	p.out.Actions = append(p.rejectionWrites(), p.out.Actions...)
	return p.decision()
}

// Decision is the result of one pass.
type Decision struct {
	State       State
	Transitions []Transition
	// Actions are in order of preference, and each is safe by itself.
	Actions []Action
	Notes   []Note
	// Check asks the caller to run a step's query, unless it is under way, and
	// to pass the result in later observations.
	Check *Check
	// Measure asks the caller to keep [Observation.Load] current. Without it, the caller forgets what it has measured.
	Measure *Measurement
	// WatchRestarts names the slot whose [Slot.Restart] the caller has to keep current, if any.
	WatchRestarts string
	// Ended is set in the pass that ends a handover.
	Ended *Ending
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
