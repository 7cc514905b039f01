package fsm

import (
	"slices"

	"github.com/handover-dev/handover/fsm/internal/undo"
)

// autoscaler is an Autoscaler, made ready for questions. Its Max is as its user wrote it.
type autoscaler struct {
	Autoscaler
	// actualMax is the maximum in the cluster, which a record of format 1 may have capped.
	actualMax int32
	record    carried
	// frozen says that a handover has paused it by freezing, and statusMarked that the proof of that has begun.
	frozen, statusMarked bool
}

// seeUsersMaximum keeps any decision from going by a cap of our own.
func (p *pass) seeUsersMaximum() {
	for _, a := range p.autoscalers {
		if u, ok := p.anyUndo(a); ok && u.Cap != 0 && u.Cap == a.Max {
			a.Max = max(a.Max, u.MaxReplicas)
		}
	}
}

// lastUndo is what we last wrote to an autoscaler, from its record or from the store.
func (v *view) lastUndo(a *autoscaler) (Undo, bool) {
	if a.record.own && a.record.Undo != nil {
		return a.withOwnedPolicies(*a.record.Undo), true
	}
	if v.inFlight() {
		u, ok := v.state.Handover.Undos[a.UID]
		return u, ok
	}
	return Undo{}, false
}

// anyUndo also takes a record of other slots. That is no guide to the target,
// but an HPA that was aimed elsewhere in mid-handover must still lose our floor.
func (v *view) anyUndo(a *autoscaler) (Undo, bool) {
	if u, ok := v.lastUndo(a); ok {
		return u, true
	}
	if a.record.Undo == nil {
		u := a.salvage()
		return u, a.Record != "" && a.record.err != nil && (u.ScaleUp != nil || u.ScaleDown != nil)
	}
	u := *a.record.Undo
	u.Target = a.slot()
	return u, true
}

// original is the autoscaler as its user last wrote it. Its ScaleDown and ScaleUp are always set.
func (v *view) original(a *autoscaler) Undo {
	original := Undo{Target: a.slot(), MinReplicas: a.Min, MinUnset: a.MinUnset, ScaleDown: &a.ScaleDown, ScaleUp: &a.ScaleUp, Idle: a.Idle}
	u, ok := v.anyUndo(a)
	if !ok {
		return original
	}
	if a.paused() || a.Target == u.Aim {
		original.Target = u.Target
	}
	if u.Floor != 0 && u.Floor == a.Min && !a.MinShared {
		original.MinReplicas, original.MinUnset = min(u.MinReplicas, a.Max), u.MinUnset
	}
	up, down := usersPolicies(a, u)
	original.ScaleUp, original.ScaleDown = &up, &down
	// KEDA refuses an idle count that is not below the minimum.
	if a.Idle == nil && u.Idle != nil && *u.Idle < original.MinReplicas {
		original.Idle = u.Idle
	}
	return original
}

// altered says that a field other than the target is not as its user wrote it.
func (v *view) altered(a *autoscaler) bool {
	original := v.original(a)
	sameBounds := a.Min == original.MinReplicas && a.actualMax == a.Max && a.Idle == original.Idle
	thawsUp := a.ScaleUp == undo.PolicyDisabled && *original.ScaleUp != a.ScaleUp
	return !sameBounds || a.ScaleDown != *original.ScaleDown || thawsUp
}

// serves says that the autoscaler is the one for that slot: the slot's own, or the
// lone one that goes where the replicas go.
func (v *view) serves(a *autoscaler, slot string) bool {
	return len(v.autoscalers) == 1 || v.original(a).Target == slot
}

func (v *view) autoscalerFor(s *slot) *autoscaler {
	return v.findAutoscaler(func(a *autoscaler) bool { return v.serves(a, s.Name) })
}

func (v *view) findAutoscaler(fits func(*autoscaler) bool) *autoscaler {
	if i := slices.IndexFunc(v.autoscalers, fits); i >= 0 {
		return v.autoscalers[i]
	}
	return nil
}

// loneAutoscalerOff returns the lone autoscaler if it is not on the given slot.
func (v *view) loneAutoscalerOff(s *slot) *autoscaler {
	if len(v.autoscalers) == 1 && v.autoscalers[0].slot() != s.Name {
		return v.autoscalers[0]
	}
	return nil
}

// startingWith orders the autoscalers so that the given slot's comes first.
func (v *view) startingWith(slot string) []*autoscaler {
	if all := v.autoscalers; len(all) == 2 && !v.serves(all[0], slot) {
		return []*autoscaler{all[1], all[0]}
	}
	return v.autoscalers
}

// autoscalingIsOff counts an autoscaler on an empty slot as off whenever it is our job to move it.
func (v *view) autoscalingIsOff() bool {
	var anyPaused bool
	for _, a := range v.autoscalers {
		if target, _ := v.pair(a.slot()); !a.paused() && target.Spec > 0 {
			return false
		}
		anyPaused = anyPaused || a.paused()
	}
	stranded := len(v.autoscalers) > 0 && !v.state.Phase.rests() && v.slots[0].Spec+v.slots[1].Spec > 0
	return anyPaused || stranded
}
