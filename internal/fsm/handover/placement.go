package handover

import (
	"slices"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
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
	// keepBehavior keeps an HPA from jumping to what it wanted while it was frozen.
	keepBehavior bool
	// asIs leaves the autoscaler alone.
	asIs bool
}

// paused is the placement on no slot.
var paused placement

// placeAutoscalers lists the writes that bring each autoscaler to its place and the plan into
// the cluster. Once none is needed, a request has had its effect.
func (p *pass) placeAutoscalers(place func(*scaler) placement) {
	f := p.flight()
	writes := f.recordOnSlotWrites()
	var marks []machine.Action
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
func (f flight) fallbacks(a *scaler, want placement) []machine.Action {
	refused := a.Denial != "" || f.stalledBy(machine.WriteFailed) && f.obs.WriteError != ""
	if resumes := a.paused() && want.slot != ""; !refused || !resumes || f.Standstill == nil {
		return nil
	}
	var actions []machine.Action
	for _, plain := range slices.Compact([]placement{want, {slot: want.slot}, {slot: a.Slot()}})[1:] {
		actions = append(actions, *f.aim(a, plain))
	}
	return actions
}

// aim returns the write that brings one autoscaler to a placement, or nil.
func (v *view) aim(a *scaler, want placement) *machine.Action {
	aim, u := v.patchFor(a, want)
	if v.inFlight() {
		aim.Record = record.Text(v.state.Handover.Plan, &u)
	} else if a.Record == lostRecord {
		aim.Record = lostRecord
	}
	if !a.ChangedBy(aim) && (aim.Record == a.Record || aim.Record == "") {
		return nil
	}
	action := machine.Action{Object: a.Object, Patch: &aim}
	if v.inFlight() {
		action.UndoesWriter = v.flight().writerUndoneByPatch(a, want, aim, u)
	}
	return &action
}

// patchFor returns the patch for a placement, and the record of what it replaces.
func (v *view) patchFor(a *scaler, want placement) (machine.Patch, record.Undo) {
	claims := []autoscaler.Claim{v.claim(a, want)}
	if v.inFlight() {
		claims = append(claims, v.otherClaims(a, want.slot)...)
	}
	aim, u := a.Patch(v.anyUndo(a), claims...)
	u.Resumed, u.Marked = want.resumed, want.slot == "" && a.statusMarked
	return aim, u
}

// claim puts a placement in the autoscaler's terms.
func (v *view) claim(a *scaler, want placement) autoscaler.Claim {
	shared := want.beside > 0
	c := autoscaler.Claim{By: autoscaler.ByHandover, Target: want.slot, Pause: want.slot == "", Floor: want.floor, NoIdle: shared, KeepBehavior: want.keepBehavior || shared && a.CanFreeze}
	if v.state.Phase == machine.Waiting {
		c.Lower = want.beside
	}
	return c
}

// otherClaims are those of a protection and of a pause by hand. It takes the slot that the autoscaler is to be live on, if any.
func (v *view) otherClaims(a *scaler, slot string) (claims []autoscaler.Claim) {
	// A protection is of one slot's rollout.
	if slot == a.Target {
		claims = autoscaler.ProtectionIn(a.record.Undo)
	}
	target, _ := v.pair(slot)
	return append(claims, a.ClaimsByHand(v.now, slot != "" && target.Spec > 0)...)
}
