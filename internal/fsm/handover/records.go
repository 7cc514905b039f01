package handover

import (
	"maps"
	"slices"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// recordedObject is an object that has a record.
type recordedObject struct {
	machine.Object
	record parsedRecord
}

func (v *view) recordedObjects() []recordedObject {
	var found []recordedObject
	for _, a := range v.autoscalers {
		if a.Record != "" {
			found = append(found, recordedObject{a.Object, a.record})
		}
	}
	for _, s := range v.slots {
		if s.Record != "" {
			found = append(found, recordedObject{s.Object, s.record})
		}
	}
	return found
}

func (v *view) newestPlan() (plan record.Plan, found bool) {
	for _, c := range v.recordedObjects() {
		r := c.record
		newer := r.Started.After(plan.Started) || r.Started.Equal(plan.Started) && r.Revision > plan.Revision
		if r.own && (!found || newer) {
			plan, found = r.Plan, true
		}
	}
	return plan, found
}

// canRecord says that the workload has an object that will keep a record.
func (v *view) canRecord() bool {
	return len(v.autoscalers) > 0 || v.obs.Owner == nil || !v.obs.Owner.Strips
}

// learnRecords notes what the cluster now knows of the handover.
func (p *pass) learnRecords() {
	s, h := &p.state, p.state.Handover
	for _, a := range p.autoscalers {
		if a.record.own && a.record.Undo != nil {
			h.NoteUndo(a.UID, a.WithAppliedMinimum(*a.record.Undo))
		}
	}
	p.noteAutoscalers()
	if plan, found := p.newestPlan(); found && plan.Started.Equal(h.Plan.Started) || !p.canRecord() {
		h.Recorded = true
	}
	if h.Recorded {
		s.Active, s.Due, s.Ambiguity, s.AwaitsReplicaSets = h.Plan.To, nil, "", false
	}
}

// noteAutoscalers forgets those that have left the workload, and says so.
func (p *pass) noteAutoscalers() {
	h := p.state.Handover
	var present map[string]string
	for _, a := range p.autoscalers {
		if present == nil {
			present = map[string]string{}
		}
		present[a.UID], h.RecordOnSlot = a.Title(), false
	}
	maps.DeleteFunc(h.Undos, func(uid string, _ record.Undo) bool { return present[uid] == "" })
	for _, name := range slices.Sorted(maps.Values(h.Autoscalers)) {
		if p.findAutoscaler(func(a *scaler) bool { return a.Title() == name }) == nil {
			p.warn("AutoscalerGone", name+" is gone: it was deleted, or pointed at another workload. The handover goes on without it")
		}
	}
	h.Autoscalers = present
}

// recordOnSlotWrites put the plan on a slot, for want of an autoscaler.
func (f flight) recordOnSlotWrites() []machine.Action {
	holder := f.to
	if holder.Missing {
		holder = f.from
	}
	if len(f.autoscalers) > 0 || !f.canRecord() || holder.Missing {
		return nil
	}
	action := machine.SetAnnotation(holder.Object, keys.Undo, record.Text(f.Plan, nil))
	// Of two coordinators that begin at once, one must find the other's record.
	action.Annotate.AsRead = !f.Recorded
	if f.RecordOnSlot && len(f.recordedObjects()) == 0 {
		action.UndoesWriter = machine.UnknownWriter
	}
	// The store still has the handover, so a stripped record is no reason to stop.
	if holder.Record == action.Annotate.Value || action.UndoesWriter != "" && f.tooManyReverts() {
		return nil
	}
	return []machine.Action{action}
}

// disown lists the writes that remove our records and field ownership, which would fail the
// next server-side apply. The given slot's record goes last, as it tells a successor how far we came.
func (v *view) disown(name string) []machine.Action {
	var actions []machine.Action
	add := func(object machine.Object, needed bool) {
		if needed {
			actions = append(actions, machine.Action{Object: object, Disown: true})
		}
	}
	if t := v.obs.Traffic; t != nil {
		add(t.Object, t.Ours)
	}
	last, first := v.pair(name)
	if first.Record != "" && last.Record == "" {
		last, first = first, last
	}
	for _, s := range []*slot{first, last} {
		add(s.Object, s.Record != "" || s.Ours)
	}
	for _, a := range slices.Backward(v.startingWith(name)) {
		add(a.Object, (a.Record != "" || a.Ours) && !a.heldByLowerRank())
	}
	return actions
}
