package handover

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

const (
	// historyLength is how many endings the cluster keeps.
	historyLength = 5
)

// History returns the last handovers that the slots' annotations know of, oldest first.
// It outlasts the store. What does not parse is left out.
func (o Observation) History() []record.Ending {
	var all []record.Ending
	for _, slot := range o.Slots {
		var endings []record.Ending
		if slot.History != "" && json.Unmarshal([]byte(slot.History), &endings) == nil {
			all = append(all, endings...)
		}
	}
	return lastOf(all)
}

func lastOf(endings []record.Ending) []record.Ending {
	// A release that fails late has two endings, of which the later counts.
	slices.SortStableFunc(endings, func(a, b record.Ending) int { return cmp.Or(a.Started.Compare(b.Started), b.Ended.Compare(a.Ended)) })
	endings = slices.CompactFunc(endings, func(a, b record.Ending) bool { return a.Started.Equal(b.Started) })
	return endings[max(0, len(endings)-historyLength):]
}

// ending describes the handover as if it ended now.
func (f flight) ending(outcome record.Outcome, at string) record.Ending {
	version := func(images []string) string { return plaintext.Clip(strings.Join(images, ", ")) }
	// At a turn the images of the slot that the replicas leave are noted anew.
	before, after := version(f.Plan.FromImages), version(f.to.Images)
	if goesBack(f.Plan) {
		before, after = after, before
	}
	e := record.Ending{Outcome: outcome, To: at, Started: f.Started(), Ended: f.now, OldVersion: before, NewVersion: after, Cause: f.Plan.Cause, Detail: f.Plan.Detail}
	if !f.MovedAt.IsZero() && outcome == f.Plan.Outcome {
		e.Ended = f.MovedAt
	}
	if i := slices.IndexFunc(f.obs.Statements, func(s record.Statement) bool { return s.At.Equal(f.Plan.Asked) }); i >= 0 {
		e.Asked = f.obs.Statements[i]
	}
	if outcome == record.Completed {
		e.OldTemplate, e.NewTemplate = f.state.ServedTemplates[f.from.index], f.to.Template
	}
	return e
}

// historyWrites add this handover, and the one before if that ended with no write of its own.
func (f flight) historyWrites() []machine.Action {
	if strips := f.obs.Owner != nil && f.obs.Owner.Strips; strips || f.Summarized || f.to.Missing {
		return nil
	}
	known, this := f.obs.History(), f.ending(f.Plan.Outcome, f.Plan.To)
	if slices.ContainsFunc(known, func(e record.Ending) bool { return e.Started.Equal(this.Started) && e.Outcome == this.Outcome }) {
		return nil
	}
	if f.state.Last != nil {
		known = append(known, *f.state.Last)
	}
	text, _ := json.Marshal(lastOf(append(known, this))) // plain fields: it cannot fail
	return []machine.Action{machine.SetAnnotation(f.to.Object, keys.History, string(text))}
}

// noteStall puts the stall, or its end, in the plan, so that the record tells of it.
func (p *pass) noteStall(stall *machine.Stall) {
	switch plan := &p.state.Handover.Plan; {
	case stall == nil && plan.Stalled != "":
		plan.Stalled = ""
		plan.Revision++
	case stall != nil && (plan.Stalled != string(stall.Reason) || stall.Cause != "" && plan.Cause != stall.Cause && !goesBack(*plan)):
		// On the way back, what led to it is the news.
		if plan.Stalled = string(stall.Reason); !goesBack(*plan) || plan.Cause == "" {
			plan.Cause, plan.Detail = cmp.Or(stall.Cause, plan.Stalled), plaintext.Clip(stall.Message)
		}
		plan.Revision++
	}
}
