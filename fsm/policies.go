package fsm

import (
	"cmp"

	"github.com/handover-dev/handover/fsm/internal/undo"
)

// Directions says which ways of scaling are meant.
type Directions struct{ Up, Down bool }

var bothWays = Directions{Up: true, Down: true}

func (d Directions) any() bool { return d.Up || d.Down }

// usersPolicies returns the two selectPolicy values as the user wrote them. Both are
// empty for an HPA with no behavior, since the API server fills in the other.
func usersPolicies(a *autoscaler, u Undo) (up, down string) {
	added := u.AddedBehavior
	users := func(now string, saved *string) string {
		if saved == nil || now != undo.PolicyDisabled {
			return now
		}
		added = added || *saved == "" && a.Kind == KindAutoscaler
		return *saved
	}
	up, down = users(a.ScaleUp, u.ScaleUp), users(a.ScaleDown, u.ScaleDown)
	if u.AddedBehavior && a.Kind == KindScaledObject && a.ScaleDown == undo.PolicyDefault {
		// No server filled that in: it is all there is of our behavior.
		down = ""
	}
	plain := func(policy string) bool { return policy == "" || policy == undo.PolicyDefault }
	switch {
	case !added:
		return up, down
	case !a.Tuned && plain(up) && plain(down):
		return "", ""
	case a.Kind == KindAutoscaler && a.ScaleDown != "":
		// Its user has edited our behavior, so it stays.
		return cmp.Or(up, undo.PolicyDefault), cmp.Or(down, undo.PolicyDefault)
	}
	return up, down
}

// patchPolicies disables what a placement wants disabled, and puts the rest back.
func patchPolicies(a *autoscaler, want placement, aim *Aim, u *Undo) {
	up, down := *u.ScaleUp, *u.ScaleDown
	hadNone := up == "" && down == "" && !a.Tuned
	if want.frozen.Up {
		up = undo.PolicyDisabled
	} else {
		u.ScaleUp = nil
	}
	if want.frozen.Down {
		down = undo.PolicyDisabled
	} else {
		u.ScaleDown = nil
	}
	// With no behavior, an HPA goes back up to the highest count that it wanted lately.
	mustForget := want.beside > 0 && a.CanFreeze || want.forgetting || want.frozen.any()
	if u.AddedBehavior = hadNone && mustForget; u.AddedBehavior {
		down = cmp.Or(down, undo.PolicyDefault)
	}
	if down != a.ScaleDown {
		aim.ScaleDown = &down
	}
	if (up == undo.PolicyDisabled) != (a.ScaleUp == undo.PolicyDisabled) {
		aim.ScaleUp = &up
	}
}

// disabledByUs says which directions are disabled as a record of ours has it.
func disabledByUs(a *autoscaler, u Undo) Directions {
	return Directions{Up: u.ScaleUp != nil && a.ScaleUp == undo.PolicyDisabled, Down: u.ScaleDown != nil && a.ScaleDown == undo.PolicyDisabled}
}

// Frozen says that a protection, or a pause by hand, keeps the autoscaler from scaling one way or both.
func (a Autoscaler) Frozen() bool {
	if a.Freeze == "" {
		return false
	}
	freeze, err := undo.ParseFreeze(a.Freeze)
	if err != nil {
		freeze.Undo = a.salvage()
	}
	return disabledByUs(&autoscaler{Autoscaler: a}, a.withOwnedPolicies(freeze.Undo)).any()
}

// UsersScaleUp is the selectPolicy for scaling up as it would be without a protection's freeze.
func (a Autoscaler) UsersScaleUp() string {
	if a.UsersPause.Up {
		return undo.PolicyDisabled
	}
	u, _ := UndoOfFreeze(a.Freeze)
	up, _ := usersPolicies(&autoscaler{Autoscaler: a}, u)
	return up
}

// UndoOfFreeze reads the record of a protection or of a pause by hand.
func UndoOfFreeze(text string) (u Undo, found bool) {
	freeze, err := undo.ParseFreeze(text)
	return freeze.Undo, err == nil
}
