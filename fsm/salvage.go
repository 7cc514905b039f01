package fsm

import (
	"cmp"
	"fmt"

	"github.com/handover-dev/handover/fsm/internal/undo"
)

// salvage stands in for a record that cannot be read. Field ownership still says which directions we have
// disabled, and those get the default policy. Where that is gone too, only a freeze disables both.
func (a Autoscaler) salvage() Undo {
	u := Undo{Target: a.slot(), Aim: a.Target, MinReplicas: a.Min, MinUnset: a.MinUnset}
	if a.SpareMin > a.Min && a.Min == 1 {
		u.MinReplicas, u.Floor = a.SpareMin, a.Min
	}
	frozen := !a.Ours && a.ScaleUp == undo.PolicyDisabled && a.ScaleDown == undo.PolicyDisabled
	users := undo.PolicyDefault
	if a.Kind == KindScaledObject {
		users = ""
	}
	if a.ScaleUp == undo.PolicyDisabled && (a.OurPolicies.Up || frozen) {
		u.ScaleUp = &users
	}
	if a.ScaleDown == undo.PolicyDisabled && (a.OurPolicies.Down || frozen) {
		u.ScaleDown = &users
	}
	return u
}

// withOwnedPolicies adds the directions that we have disabled to a record that has lost them.
func (a Autoscaler) withOwnedPolicies(u Undo) Undo {
	if a.Ours {
		owned := a.salvage()
		u.ScaleUp, u.ScaleDown = cmp.Or(u.ScaleUp, owned.ScaleUp), cmp.Or(u.ScaleDown, owned.ScaleDown)
	}
	return u
}

// Damaged says that the autoscaler has a record of ours that cannot be read.
func (a Autoscaler) Damaged() bool {
	_, freezeErr := undo.ParseFreeze(a.Freeze)
	_, recordErr := undo.Parse(a.Record)
	return a.Freeze != "" && freezeErr != nil || a.Record != "" && recordErr != nil
}

// LostMinimum is an error if the minimum is one that we have set, and the record of its user's cannot be read.
func (a Autoscaler) LostMinimum(namespace string) error {
	if !a.OurMin || !a.Damaged() || a.SpareMin > 0 {
		return nil
	}
	return fmt.Errorf("%s scales again, but its record was damaged, and its minimum of %d is still one that Handover set; put yours back with `kubectl edit %s -n %s`",
		a.title(), a.Min, a.Argument(), namespace)
}
