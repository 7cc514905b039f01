package handover

import (
	"slices"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// scaler is an Autoscaler with its record parsed. Its Max is as its user wrote it.
type scaler struct {
	autoscaler.Autoscaler
	record parsedRecord
	// frozen says that a handover has paused it by freezing, and statusMarked that the proof of that has begun.
	frozen, statusMarked bool
}

// seeUsersMaximum keeps any decision from going by a cap of our own.
func (p *pass) seeUsersMaximum() {
	for _, a := range p.autoscalers {
		a.Autoscaler = a.Uncapped(p.anyUndo(a))
	}
}

// lastUndo is what we last wrote to an autoscaler, from its record or from the store.
func (v *view) lastUndo(a *scaler) (record.Undo, bool) {
	switch {
	case a.record.own && a.record.Undo != nil:
		return a.WithOwnedPolicies(*a.record.Undo), true
	case v.inFlight() && !a.heldByLowerRank():
		u, ok := v.state.Handover.Undos[a.UID]
		return u, ok
	}
	return record.Undo{}, false
}

// heldByLowerRank says that its record is that of a protection or a pause by hand, which a handover takes over in one patch.
func (a *scaler) heldByLowerRank() bool { return a.Freeze != "" && !a.InHandover() }

// anyUndo also takes a lower rank's record, or one of other slots. That is no guide to the target,
// but an HPA that was aimed elsewhere in mid-handover must still lose our floor. It is nil if there is none.
func (v *view) anyUndo(a *scaler) *record.Undo {
	u, found := v.lastUndo(a)
	switch {
	case found:
		return &u
	case a.record.Undo != nil:
		u = a.WithOwnedPolicies(*a.record.Undo)
	case a.Freeze != "":
		u, _ = a.UndoOfFreeze()
	default:
		if u = a.GuessUndo(); a.Record == "" || a.record.err == nil || u.ScaleUp == nil && u.ScaleDown == nil && u.Floor == 0 {
			return nil
		}
	}
	u.Target = a.Slot()
	return &u
}

// original is the autoscaler as its user last wrote it.
func (v *view) original(a *scaler) autoscaler.Spec { return a.Written(v.anyUndo(a)) }

// altered says that the handover has changed a field other than the target.
func (v *view) altered(a *scaler) bool { return !a.heldByLowerRank() && a.Altered(v.anyUndo(a)) }

// serves says that the autoscaler is the one for that slot: the slot's own, or the
// lone one that goes where the replicas go.
func (v *view) serves(a *scaler, slot string) bool {
	return len(v.autoscalers) == 1 || v.original(a).Target == slot
}

func (v *view) autoscalerFor(s *slot) *scaler {
	return v.findAutoscaler(func(a *scaler) bool { return v.serves(a, s.Name) })
}

func (v *view) findAutoscaler(fits func(*scaler) bool) *scaler {
	if i := slices.IndexFunc(v.autoscalers, fits); i >= 0 {
		return v.autoscalers[i]
	}
	return nil
}

// loneAutoscalerOff returns the lone autoscaler if it is not on the given slot.
func (v *view) loneAutoscalerOff(s *slot) *scaler {
	if len(v.autoscalers) == 1 && v.autoscalers[0].Slot() != s.Name {
		return v.autoscalers[0]
	}
	return nil
}

// startingWith orders the autoscalers so that the given slot's comes first.
func (v *view) startingWith(slot string) []*scaler {
	if all := v.autoscalers; len(all) == 2 && !v.serves(all[0], slot) {
		return []*scaler{all[1], all[0]}
	}
	return v.autoscalers
}

// autoscalingIsOff counts an autoscaler on an empty slot as off whenever it is our job to move it.
func (v *view) autoscalingIsOff() bool {
	var anyPaused bool
	for _, a := range v.autoscalers {
		if target, _ := v.pair(a.Slot()); !a.paused() && target.Spec > 0 {
			return false
		}
		anyPaused = anyPaused || a.paused()
	}
	stranded := len(v.autoscalers) > 0 && !rests(v.state.Phase) && v.slots[0].Spec+v.slots[1].Spec > 0
	return anyPaused || stranded
}
