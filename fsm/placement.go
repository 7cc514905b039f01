package fsm

import (
	"slices"

	"github.com/handover-dev/handover/fsm/internal/undo"
)

// placement is where one autoscaler belongs: live on a slot, with at least floor replicas.
type placement struct {
	slot  string
	floor int32
	// resumed notes in the record that the slot is filled.
	resumed bool
	// beside is how many pods of the other slot share the load. The HPA must not make
	// up for them: neither from its memory of the whole count, nor by its minimum.
	beside int32
	// frozen disables directions. Afterwards, forgetting keeps an HPA from jumping to what it wanted then.
	frozen     Directions
	forgetting bool
	// asIs leaves the autoscaler alone.
	asIs bool
}

// paused is the placement on no slot.
var paused placement

// placeAutoscalers lists the writes that bring each autoscaler to its place and the plan into
// the cluster. Once none is needed, a request has had its effect.
func (p *pass) placeAutoscalers(place func(*autoscaler) placement) {
	f := p.flight()
	writes := f.recordOnSlotWrites()
	var marks []Action
	for _, a := range p.startingWith(f.Plan.To) {
		if want := place(a); !want.asIs {
			if action := p.aim(a, want); action != nil {
				writes = append(append(writes, *action), f.fallbacks(a, want)...)
			} else if want.slot == "" {
				marks = append(marks, f.markWrites(a)...)
			}
		}
	}
	if p.write(writes...); len(writes) == 0 {
		p.clearRequest()
	}
	p.write(marks...)
}

// fallbacks get an autoscaler out of its pause at a standstill, when the API server
// refuses the placement: first with the user's own bounds, then where it was.
func (f flight) fallbacks(a *autoscaler, want placement) []Action {
	refused := a.Denial != "" || f.stalledBy(WriteFailed) && f.obs.WriteError != ""
	if resumes := a.paused() && want.slot != ""; !refused || !resumes || f.Park == nil {
		return nil
	}
	var actions []Action
	for _, plain := range slices.Compact([]placement{want, {slot: want.slot}, {slot: a.slot()}})[1:] {
		actions = append(actions, *f.aim(a, plain))
	}
	return actions
}

// aim returns the write that brings one autoscaler to a placement, or nil.
func (v *view) aim(a *autoscaler, want placement) *Action {
	aim, u := v.patchFor(a, want)
	if v.inFlight() {
		aim.Record = undo.Text(v.state.Handover.Plan, &u)
	} else if a.Record == lostRecord {
		aim.Record = lostRecord
	}
	unchanged := Aim{Target: a.Target, Min: a.Min, MinUnset: aim.MinUnset, Record: aim.Record}
	if aim == unchanged && (aim.Record == a.Record || aim.Record == "") {
		return nil
	}
	action := Action{Object: a.Object, Aim: &aim}
	if v.inFlight() {
		action.Answers = v.flight().whoseEditItUndoes(a, want, aim, u)
	}
	return &action
}

// patchFor returns the patch for a placement, and the record of what it replaces.
func (v *view) patchFor(a *autoscaler, want placement) (Aim, Undo) {
	u := v.original(a)
	aim := Aim{Target: want.slot, Min: v.minimumFor(a, want, u.MinReplicas)}
	switch {
	case want.slot == "" && a.CanFreeze:
		// It still enforces its minimum, which either slot is below for a time.
		aim.Target, aim.Min, want.frozen, u.Marked = a.slot(), min(aim.Min, 1), bothWays, a.statusMarked
	case want.slot == "" && a.paused():
		aim.Target = a.Target
	case want.slot == "":
		aim.Target = PausedTarget(a.slot(), a.Version)
	}
	u.Aim, u.Resumed = aim.Target, want.resumed

	if aim.Min != u.MinReplicas {
		u.Floor = aim.Min
	} else {
		aim.MinUnset = u.MinUnset
	}
	if a.Max != a.actualMax {
		aim.Max = a.Max
	}

	patchPolicies(a, want, &aim, &u)
	switch {
	case want.floor > 0, want.beside > 0:
		aim.DropIdle = a.Idle != nil
	case a.Idle == nil:
		aim.Idle, u.Idle = u.Idle, nil
	default:
		u.Idle = nil
	}
	return aim, u
}

func (v *view) minimumFor(a *autoscaler, want placement, users int32) int32 {
	switch {
	case want.slot == "":
		return users
	case v.state.Phase == Waiting:
		users = min(users, max(1, users-want.beside))
	}
	return max(users, min(want.floor, a.Max))
}

// giveBack lists the writes that leave each autoscaler as its user wrote it, a lone
// one on the given slot.
func (v *view) giveBack(slot string) []Action {
	var actions []Action
	for _, a := range v.startingWith(slot) {
		if _, known := v.lastUndo(a); !known && !a.marked() {
			continue
		}
		want := placement{slot: v.original(a).Target}
		if v.serves(a, slot) {
			want = placement{slot: slot, resumed: v.inFlight() && v.state.Handover.Finishing}
		}
		if a.Target != want.slot || v.altered(a) {
			actions = append(actions, *v.aim(a, want))
		}
	}
	return actions
}
