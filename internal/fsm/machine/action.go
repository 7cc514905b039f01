package machine

import (
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// Action is one write to the cluster. Exactly one of its changes is set.
type Action struct {
	Object Object
	// UndoesWriter names the writer whose change this write undoes.
	UndoesWriter string

	Scale    *Scale
	Patch    *Patch
	Annotate *Annotate
	Route    *Route
	Steer    *Steer
	// Mark is the record to store in one patch with a mark in an HPA's status, which the controller's next whole sync replaces.
	Mark string
	// ScaledToZero sets that condition in an HPA's status.
	ScaledToZero *bool
	// Disown removes our record and our field ownership. It is a write of its
	// own, because changing a field makes the writer its owner.
	Disown bool
}

// Scale sets the replicas of a slot or a ReplicaSet, provided that they are still From.
type Scale struct{ From, To int32 }

// Patch sets an HPA's target, minimum and record in one patch.
type Patch struct {
	Target string
	Min    int32
	// MinUnset removes the field, whose default is Min.
	MinUnset bool
	// SpareMin is its user's minimum, if Min is another.
	SpareMin *int32
	// Max is zero to leave it.
	Max int32
	// ScaleDown is the selectPolicy to set: nil leaves it, and empty removes it, on an HPA with the behavior.
	ScaleDown *string
	// ScaleUp is the other selectPolicy: nil leaves it, and empty removes it.
	ScaleUp *string
	// Idle, unless nil, is the idleReplicaCount to set. DropIdle removes it.
	Idle     *int32
	DropIdle bool
	// Record is the text to store, in the place of any other record. When empty, the record is left as it is.
	Record string
	// Freeze says that Record is that of a protection or a pause by hand, which is removed when empty.
	Freeze bool
}

// Route gives a Service the selector of one slot.
type Route struct{ Slot, Selector string }

// Annotate sets an annotation, or removes it when Value is empty.
type Annotate struct {
	Key, Value string
	// AsRead makes the write fail if the object has changed since it was read.
	AsRead bool
}

func (a Action) String() string {
	switch {
	case a.Scale != nil:
		return fmt.Sprintf("scale %s from %d to %d", a.Object.Name, a.Scale.From, a.Scale.To)
	case a.Patch != nil:
		return a.Patch.describe(a.Object)
	case a.Steer != nil:
		return a.Steer.describe(a.Object.Name)
	case a.Route != nil:
		return fmt.Sprintf("switch Service %s to %s", a.Object.Name, a.Route.Slot)
	case a.Mark != "":
		return "mark the status of " + a.Object.Title() + ", to confirm the pause"
	case a.ScaledToZero != nil:
		return fmt.Sprintf("set the condition ScaledToZero of HPA %s to %t", a.Object.Name, *a.ScaledToZero)
	case a.Annotate != nil && a.Annotate.Value == "":
		return fmt.Sprintf("remove %s from %s", a.Annotate.Key, a.Object.Name)
	case a.Annotate != nil:
		return fmt.Sprintf("set %s on %s", a.Annotate.Key, a.Object.Name)
	default:
		return fmt.Sprintf("remove Handover's annotations and field ownership from %s %s", a.Object.Kind, a.Object.Name)
	}
}

// Pauses says that it leaves the autoscaler paused for a handover.
func (a Patch) Pauses() bool {
	_, byTarget := record.SlotOf(a.Target)
	stored, _ := record.Parse(a.Record)
	return byTarget || stored.Undo.Pauses()
}

func (a Patch) describe(object Object) string {
	name := object.Title()
	if a.Pauses() {
		return "pause " + name
	}
	if freeze, _ := record.ParseFreeze(a.Record); a.Freeze {
		verb := "resume"
		if freeze.Undo.ScaleUp != nil || freeze.Undo.ScaleDown != nil {
			verb = "freeze"
		}
		return fmt.Sprintf("%s %s with a minimum of %d", verb, name, a.Min)
	}
	text := fmt.Sprintf("point %s at %s with a minimum of %d", name, a.Target, a.Min)
	if a.Max != 0 {
		text += fmt.Sprintf(" and a maximum of %d", a.Max)
	}
	return text
}

// WritesAutoscaler says that it is a patch of an autoscaler, or a mark on one.
func (a Action) WritesAutoscaler() bool { return a.Patch != nil || a.Mark != "" }

// Did returns the state after the cluster accepted an action. Losing it in a
// crash is safe: it only feeds the counts of reverts and nudges, and [State.MayGetLatePods].
func (s State) Did(a Action, now time.Time) State {
	s = s.Clone()
	if a.Steer != nil && s.Guarded != nil {
		s.Guarded.Record = a.Steer.Record
	}
	switch {
	case a.UndoesWriter == "":
	case a.Object.Kind == KindOwner, a.Scale != nil && s.Handover == nil:
		s.Cleanups = s.Cleanups.OneMore(now)
	default:
		s.CountRevert(a.UndoesWriter, now)
	}
	if a.Object.Kind == KindOwner && a.Annotate != nil {
		if s.Nudges = s.Nudges.OneMore(now); a.Annotate.Value == "" {
			s.Nudges = Tries{}
		}
	}
	switch {
	case a.Annotate == nil:
	case a.Annotate.Key == keys.Rejected:
		s.RejectionWrites++
	case a.Annotate.Key == keys.Hold && a.Annotate.Value == "":
		// It may be in a manifest that was exported after an abort.
		s.Reverts = s.Reverts.OneMore(now)
	}
	if p := s.Protection; p != nil && a.Patch != nil {
		if freeze, err := record.ParseFreeze(a.Patch.Record); err == nil {
			p.Undo = &freeze.Undo
		}
	}
	if h := s.Handover; h != nil {
		switch {
		case a.Annotate != nil && a.Annotate.Key == keys.Undo:
			h.RecordOnSlot = true
		case a.Annotate != nil && a.Annotate.Key == keys.History:
			h.Summarized = true
		case a.Scale != nil:
			h.NoteCount(a.Object.Name, a.Scale.To)
			if a.Scale.To > a.Scale.From {
				h.ExpectPods(a.Object.Name, a.Scale.To)
			}
		case a.Route != nil:
			h.Switched = true
		case a.Patch != nil && a.Patch.Freeze:
			h.ForgetUndo(a.Object.UID)
		case a.Patch != nil:
			if record, err := record.Parse(a.Patch.Record); err == nil && record.Undo != nil {
				h.NoteUndo(a.Object.UID, *record.Undo)
			}
		}
	}
	return s
}

// MayHaveDone returns the state after an action got no definite answer. Pods of a
// higher count may be in the making, even if a later read shows a lower one.
func (s State) MayHaveDone(a Action) State {
	if s.Handover != nil && a.Scale != nil && a.Scale.To > a.Scale.From {
		s = s.Clone()
		s.Handover.ExpectPods(a.Object.Name, a.Scale.To)
	}
	return s
}

// SetAnnotation is the write of one annotation. An empty value removes it.
func SetAnnotation(object Object, key, value string) Action {
	return Action{Object: object, Annotate: &Annotate{Key: key, Value: value}}
}
