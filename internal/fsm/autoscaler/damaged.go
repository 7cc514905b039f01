package autoscaler

import (
	"cmp"
	"fmt"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// GuessUndo stands in for a record that cannot be read. Field ownership still says which directions we have
// disabled, and those get the default policy. Where that is gone too, only a freeze disables both.
func (a Autoscaler) GuessUndo() record.Undo {
	u := record.Undo{Target: a.Slot(), Aim: a.Target, MinReplicas: a.Min, MinUnset: a.MinUnset}
	if a.SpareMin != nil && (a.OurMin || a.Min == 1) {
		u.MinReplicas, u.Floor = *a.SpareMin, a.Min
	}
	frozen := !a.OurPolicies.Any() && (!a.Ours || a.Applied) && a.ScaleUp == record.PolicyDisabled && a.ScaleDown == record.PolicyDisabled
	users := record.PolicyDefault
	if a.Kind == machine.KindScaledObject {
		users = ""
	}
	if a.ScaleUp == record.PolicyDisabled && (a.OurPolicies.Up || frozen) {
		u.ScaleUp = &users
	}
	if a.ScaleDown == record.PolicyDisabled && (a.OurPolicies.Down || frozen) {
		u.ScaleDown = &users
	}
	return u
}

// WithOwnedPolicies adds the directions that we have disabled to a record that has lost them.
func (a Autoscaler) WithOwnedPolicies(u record.Undo) record.Undo {
	var owned record.Undo
	if freeze, err := record.ParseFreeze(a.Freeze); err == nil && a.Record != "" {
		// We never write both records, so someone else has added one.
		owned = freeze.Undo
	} else if a.OurPolicies.Any() {
		owned = a.GuessUndo()
	}
	u.ScaleUp, u.ScaleDown = cmp.Or(u.ScaleUp, owned.ScaleUp), cmp.Or(u.ScaleDown, owned.ScaleDown)
	return u
}

// UndoOfFreeze reads the record of a protection or of a pause by hand, as far as it can be read.
func (a Autoscaler) UndoOfFreeze() (u record.Undo, found bool) {
	freeze, err := record.ParseFreeze(a.Freeze)
	if err != nil {
		return a.GuessUndo(), a.Freeze != ""
	}
	return freeze.Undo, true
}

// Damaged says that the autoscaler has a record of ours that cannot be read.
func (a Autoscaler) Damaged() bool {
	_, freezeErr := record.ParseFreeze(a.Freeze)
	_, recordErr := record.Parse(a.Record)
	return a.Freeze != "" && freezeErr != nil || a.Record != "" && recordErr != nil
}

// LostMinimum is an error if the minimum is one that we have set, and the record of its user's cannot be read.
func (a Autoscaler) LostMinimum(namespace string) error {
	if !a.OurMin || !a.Damaged() || a.SpareMin != nil || a.Applied {
		return nil
	}
	return fmt.Errorf("%s scales again, but the annotation in which Handover saved its settings was damaged, and its minimum of %d is still one that Handover set; put yours back with `kubectl edit %s -n %s`",
		a.Title(), a.Min, a.Argument(), namespace)
}
