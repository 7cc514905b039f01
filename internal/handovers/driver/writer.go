package driver

import (
	"context"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Answer is what became of a write.
type Answer int

const (
	// Unknown is a timeout or a server's error: the write may have been made, or may yet be.
	Unknown Answer = iota
	// Accepted is a write that was made.
	Accepted
	// Denied is a write that was turned down, so what was read still holds.
	Denied
	// Outdated is a write that changed nothing, because its object had changed first.
	Outdated
)

// Applier makes writes.
type Applier interface {
	// Apply returns an error with every answer but Accepted.
	Apply(context.Context, machine.Action) (Answer, error)
}

// Attempt is one write, and its answer.
type Attempt struct {
	Action machine.Action
	Answer Answer
	Err    error
}

// After returns a handover's state as it is after the attempt.
func (a Attempt) After(state machine.State, now time.Time) machine.State {
	switch a.Answer {
	case Accepted:
		return state.Did(a.Action, now)
	case Unknown:
		return state.MayHaveDone(a.Action)
	default:
		return state
	}
}

// Writer orders one workload's writes, and remembers how they were answered.
// The zero value is ready for use.
type Writer struct {
	// unanswered has the writes that got no definite answer, the latest last.
	unanswered []string
	// denials has why the last write to an autoscaler was turned down, by its UID.
	denials map[string]string
}

// AddDenials adds to the autoscalers what only the answers have shown.
func (w *Writer) AddDenials(autoscalers []autoscaler.Autoscaler) {
	for i := range autoscalers {
		autoscalers[i].Denial = w.denials[autoscalers[i].UID]
	}
}

// Write tries the actions until one is accepted, or the observation may no longer hold.
// It passes each attempt to learn, and returns the last.
//
// A write that fails must not hold up the others, since one of them may resume an HPA.
// After a denial the next is tried at once. After any other answer the caller has to
// read again, and if the same write is still wanted then, it goes last.
func (w *Writer) Write(ctx context.Context, cluster Applier, actions []machine.Action, learn func(Attempt)) (last Attempt) {
	for _, action := range w.order(actions) {
		last.Action = action
		last.Answer, last.Err = cluster.Apply(ctx, action)
		w.remember(last)
		if learn(last); last.Answer != Denied {
			break
		}
	}
	return last
}

// order puts the unanswered writes last, and forgets those that are no longer wanted.
func (w *Writer) order(actions []machine.Action) []machine.Action {
	if len(w.unanswered) == 0 {
		return actions
	}
	w.unanswered = slices.DeleteFunc(w.unanswered, func(text string) bool {
		return !slices.ContainsFunc(actions, func(a machine.Action) bool { return a.String() == text })
	})
	return slices.SortedStableFunc(slices.Values(actions), func(a, b machine.Action) int {
		return slices.Index(w.unanswered, a.String()) - slices.Index(w.unanswered, b.String())
	})
}

func (w *Writer) remember(a Attempt) {
	w.unanswered = slices.DeleteFunc(w.unanswered, func(text string) bool { return text == a.Action.String() })
	switch {
	case a.Answer == Accepted:
		delete(w.denials, a.Action.Object.UID)
	case a.Answer == Unknown:
		w.unanswered = append(w.unanswered, a.Action.String())
	case a.Answer == Denied && a.Action.WritesAutoscaler():
		if w.denials == nil {
			w.denials = map[string]string{}
		}
		w.denials[a.Action.Object.UID] = plaintext.Clip(a.Err.Error())
	}
}
