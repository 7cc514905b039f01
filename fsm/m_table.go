package fsm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	looplab "github.com/looplab/fsm"
)

// eventName labels the edges of a table.
type eventName string

// The events that every table has.
const (
	evStall eventName = "stall"
	evRest  eventName = "rest"
)

// event is what an observation amounts to. The zero value is that nothing has happened.
type event struct {
	name  eventName
	cause string
	// stall goes with evStall.
	stall Stall
	// retry marks a try for which there is no reason but that time has passed.
	retry bool
}

// stalled is the event that leads to a stall.
func stalled(stall Stall) event {
	return event{name: evStall, cause: fmt.Sprintf("%s: %s", stall.Reason, stall.Message), stall: stall}
}

// blocked leads to a stall that ends as soon as its cause is gone.
func blocked(stall Stall) event {
	stall.Blocked = true
	return stalled(stall)
}

// Edge says that an event leads from some phases to one.
type Edge looplab.EventDesc

// edge makes one.
func edge(name eventName, to Phase, from ...Phase) Edge {
	e := Edge{Name: string(name), Dst: string(to)}
	for _, phase := range from {
		e.Src = append(e.Src, string(phase))
	}
	return e
}

// Table is the phases and events of one machine.
type Table struct {
	edges looplab.Events
	// machines are set to the stored phase for each event, so that none can disagree with it.
	machines sync.Pool
}

// newMachine makes a table.
func newMachine(edges ...Edge) *Table {
	t := &Table{}
	for _, e := range edges {
		t.edges = append(t.edges, looplab.EventDesc(e))
	}
	t.machines.New = func() any { return looplab.NewFSM(string(Steady), t.edges, nil) }
	return t
}

// Move has a state take an event. The transition's two phases are the same if the event leaves the phase as it is.
func (t *Table) Move(s *State, ev event, now time.Time) (Transition, error) {
	m := t.machines.Get().(*looplab.FSM)
	defer t.machines.Put(m)
	m.SetState(string(s.Phase))
	// A cancelled context would wedge that machine for good.
	if err := m.Event(context.Background(), string(ev.name)); err != nil && !errors.As(err, new(looplab.NoTransitionError)) {
		return Transition{}, fmt.Errorf("event %s in phase %s: %w", ev.name, s.Phase, err)
	}
	move := Transition{At: now, From: s.Phase, To: Phase(m.Current()), Cause: ev.cause}
	if move.To != move.From {
		s.Phase, s.Since = move.To, now
	}
	if move.To != Stalled {
		s.Stall = nil
	}
	return move, nil
}

// Diagram draws it as a Mermaid state diagram, without the events that leave the phase as it is.
func (t *Table) Diagram() (string, error) {
	moves := slices.Clone(t.edges)
	for i, move := range moves {
		moves[i].Src = slices.DeleteFunc(slices.Clone(move.Src), func(from string) bool { return from == move.Dst })
	}
	text, err := looplab.VisualizeForMermaidWithGraphType(looplab.NewFSM(string(Steady), moves, nil), looplab.StateDiagram)
	return strings.TrimSpace(text), err
}
