package machine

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

// EventName labels the edges of a table.
type EventName string

// The events that every table has.
const (
	StallEvent EventName = "stall"
	RestEvent  EventName = "rest"
)

// Event is what an observation amounts to. The zero value is that nothing has happened.
type Event struct {
	Name  EventName
	Cause string
	// Stall goes with StallEvent.
	Stall Stall
	// Retry marks a try for which there is no reason but that time has passed.
	Retry bool
}

// StallOf is the event that leads to a stall.
func StallOf(stall Stall) Event {
	return Event{Name: StallEvent, Cause: fmt.Sprintf("%s: %s", stall.Reason, stall.Message), Stall: stall}
}

// BlockedBy leads to a stall that ends as soon as its cause is gone.
func BlockedBy(stall Stall) Event {
	stall.Blocked = true
	return StallOf(stall)
}

// Edge says that an event leads from some phases to one.
type Edge looplab.EventDesc

// NewEdge makes one.
func NewEdge(name EventName, to Phase, from ...Phase) Edge {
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

// NewTable makes a table.
func NewTable(edges ...Edge) *Table {
	t := &Table{}
	for _, e := range edges {
		t.edges = append(t.edges, looplab.EventDesc(e))
	}
	t.machines.New = func() any { return looplab.NewFSM(string(Steady), t.edges, nil) }
	return t
}

// Move has a state take an event. The transition's two phases are the same if the event leaves the phase as it is.
func (t *Table) Move(s *State, ev Event, now time.Time) (Transition, error) {
	m := t.machines.Get().(*looplab.FSM)
	defer t.machines.Put(m)
	m.SetState(string(s.Phase))
	// A cancelled context would wedge that machine for good.
	if err := m.Event(context.Background(), string(ev.Name)); err != nil && !errors.As(err, new(looplab.NoTransitionError)) {
		return Transition{}, fmt.Errorf("event %s in phase %s: %w", ev.Name, s.Phase, err)
	}
	move := Transition{At: now, From: s.Phase, To: Phase(m.Current()), Cause: ev.Cause}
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
