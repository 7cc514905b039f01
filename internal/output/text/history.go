package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

// entry is one handover. With no ending it is in flight, or known only by its transitions.
type entry struct {
	started     time.Time
	ending      *record.Ending
	current     *status.Handover
	transitions []machine.Transition
	statements  []record.Statement
	// since marks the place of what was asked after the last handover.
	since bool
}

// entriesOf puts each transition under the latest handover that had begun by then. The
// time of an ending does not bound it, since that is noted before the last transition.
func entriesOf(history status.History, current *status.Handover) []entry {
	var entries []entry
	for _, ending := range history.Handovers {
		// A release that has failed late is on its way back.
		if current == nil || !current.Back || ending.Outcome != record.Completed || !ending.Started.Equal(current.Started) {
			entries = append(entries, entry{started: ending.Started, ending: &ending})
		}
	}
	if current != nil && !slices.ContainsFunc(entries, func(e entry) bool { return e.started.Equal(current.Started) }) {
		entries = append(entries, entry{started: current.Started, current: current})
	}
	for _, t := range history.Transitions {
		// latest is that handover's position, and next that of the one after it.
		next := slices.IndexFunc(entries, func(e entry) bool { return e.started.After(t.At) })
		if next < 0 {
			next = len(entries)
		}
		latest := next - 1
		if latest < 0 || entries[latest].atRest() {
			entries, latest = slices.Insert(entries, next, entry{started: t.At}), next
		}
		entries[latest].transitions = append(entries[latest].transitions, t)
	}
	return withStatements(entries, history.Statements)
}

// withStatements puts each under the first handover that had not ended by then.
func withStatements(entries []entry, statements []record.Statement) []entry {
	for _, s := range statements {
		i := slices.IndexFunc(entries, func(e entry) bool {
			return e.current != nil || e.since || e.ending != nil && !e.ending.Ended.Before(s.At)
		})
		if i < 0 {
			entries, i = append(entries, entry{started: s.At, since: true}), len(entries)
		}
		entries[i].statements = append(entries[i].statements, s)
	}
	return entries
}

func (e entry) atRest() bool {
	return len(e.transitions) > 0 && e.transitions[len(e.transitions)-1].To == machine.Steady
}

func (e entry) headline() string {
	switch ending := e.ending; {
	case e.current != nil:
		return fmt.Sprintf("in flight, from %s to %s", e.current.From, e.current.To)
	case e.since:
		return "with no handover so far"
	case ending == nil:
		return "changes of phase, with no summary"
	case ending.NewVersion == "":
		return fmt.Sprintf("%s on %s after %s", ending.Title(), ending.To, age(ending.Started, ending.Ended))
	default:
		from, to := ending.OldVersion, ending.NewVersion
		if ending.Outcome == record.Reversed && ending.Asked.Verb == record.VerbRollback {
			// A reversal has the versions of the release that it undid.
			from, to = to, from
		}
		return fmt.Sprintf("%s to %s: %s on %s after %s", from, to, ending.Title(), ending.To, age(ending.Started, ending.Ended))
	}
}

// History gives one entry to each handover, oldest first. Current is nil unless one is in flight.
func History(history status.History, current *status.Handover) string {
	var p Page
	entries := entriesOf(history, current)
	if len(entries) == 0 {
		p.Line("No handover of this workload is on record.")
	}
	for i, e := range entries {
		if i > 0 {
			p.Line("")
		}
		headline, asked := e.headline(), record.Statement{}
		if e.ending != nil && e.ending.Asked.By != "" {
			asked = e.ending.Asked
			headline += "; " + asked.String()
		}
		p.Line(Time(e.started) + "  " + headline)
		for _, s := range e.statements {
			if !s.At.Equal(asked.At) {
				p.Line("  " + Time(s.At) + "  " + s.String())
			}
		}
		if e.ending != nil && e.ending.Cause != "" {
			p.Line(fmt.Sprintf("  Stalled (%s): %s", e.ending.Cause, e.ending.Detail))
		}
		p.transitions(e.transitions)
	}
	return p.String()
}

func (p *Page) transitions(all []machine.Transition) {
	if len(all) > 0 {
		p.Row("  TIME", "FROM", "TO", "REPLICAS", "AVAILABLE", "CAUSE")
	}
	for _, t := range all {
		var counts []string
		for _, c := range t.Counts {
			counts = append(counts, fmt.Sprintf("%s %d/%d", c.Slot, c.Available, c.Desired))
		}
		n := "-"
		if t.N > 0 {
			n = fmt.Sprint(t.N)
		}
		p.Row("  "+Time(t.At), string(t.From), string(t.To), n, strings.Join(counts, ", "), t.Cause)
	}
}

// AutoscalerHistory is the history of an autoscaler that is protected or paused by hand.
func AutoscalerHistory(transitions []machine.Transition) string {
	var p Page
	if len(transitions) == 0 {
		p.Line("No rollout or pause of this object is on record.")
	} else {
		p.Row("TIME", "FROM", "TO", "CAUSE")
	}
	for _, t := range transitions {
		p.Row(Time(t.At), string(cmp.Or(t.From, machine.Steady)), string(t.To), t.Cause)
	}
	return p.String()
}
