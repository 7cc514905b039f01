package autoscaler

import (
	"cmp"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// Written is the autoscaler as its user last wrote it. last is the record of our last write, or nil.
// A field that is no longer as we set it has been edited since, and then the edit counts.
func (a Autoscaler) Written(last *record.Undo) Spec {
	written := Spec{Target: a.Slot(), Min: a.Min, Max: a.Max, MinUnset: a.MinUnset, ScaleUp: a.ScaleUp, ScaleDown: a.ScaleDown, Idle: a.Idle}
	if last == nil {
		return written
	}
	u := *last
	if a.HasPausedTarget() || a.Target == u.Aim {
		written.Target = u.Target
	}
	if u.Floor != 0 && u.Floor == a.Min && !a.MinApplied {
		written.Min, written.MinUnset = min(u.MinReplicas, a.Max), u.MinUnset
	}
	written.ScaleUp, written.ScaleDown = a.usersPolicies(u)
	// KEDA refuses an idle count that is not below the minimum.
	if a.Idle == nil && u.Idle != nil && *u.Idle < written.Min {
		written.Idle = u.Idle
	}
	return written
}

// AsRecorded is [Autoscaler.Written] for a caller that has only the record on the autoscaler to go by.
func (a Autoscaler) AsRecorded() Spec {
	stored, _ := record.Parse(a.Record) // one that cannot be read has no Undo
	last := stored.Undo
	if u, found := a.UndoOfFreeze(); found && last == nil {
		last = &u
	}
	return a.Uncapped(last).Written(last)
}

// usersPolicies returns the two selectPolicy values as the user wrote them. Both are
// empty for an HPA with no behavior, since the API server fills in the other.
func (a Autoscaler) usersPolicies(u record.Undo) (up, down string) {
	added := u.AddedBehavior
	users := func(now string, saved *string, applied bool) string {
		if saved == nil || now != record.PolicyDisabled || applied {
			return now
		}
		added = added || *saved == "" && a.Kind == machine.KindAutoscaler
		return *saved
	}
	up, down = users(a.ScaleUp, u.ScaleUp, a.UsersDisabled.Up), users(a.ScaleDown, u.ScaleDown, a.UsersDisabled.Down)
	if u.AddedBehavior && a.Kind == machine.KindScaledObject && a.ScaleDown == record.PolicyDefault {
		// No server filled that in: it is all there is of our behavior.
		down = ""
	}
	plain := func(policy string) bool { return policy == "" || policy == record.PolicyDefault }
	switch {
	case !added:
		return up, down
	case !a.Tuned && plain(up) && plain(down):
		return "", ""
	case a.Kind == machine.KindAutoscaler && a.ScaleDown != "":
		// Its user has edited our behavior, so it stays.
		return cmp.Or(up, record.PolicyDefault), cmp.Or(down, record.PolicyDefault)
	}
	return up, down
}

// Uncapped returns it with its user's maximum, where a record of format 1 has lowered that. The next patch puts it back.
func (a Autoscaler) Uncapped(last *record.Undo) Autoscaler {
	if last != nil && last.UsersMaximum(a.Max) != a.Max {
		a.Max, a.capped = last.UsersMaximum(a.Max), true
	}
	return a
}

// Altered says that a field other than the target is not as its user wrote it.
func (a Autoscaler) Altered(last *record.Undo) bool {
	written := a.Written(last)
	sameBounds := a.Min == written.Min && !a.capped && a.Idle == written.Idle
	thawsUp := a.ScaleUp == record.PolicyDisabled && written.ScaleUp != a.ScaleUp
	return !sameBounds || a.ScaleDown != written.ScaleDown || thawsUp
}

// WithAppliedMinimum notes in a record that its user has applied the very minimum that we had set. It is theirs from then on.
func (a Autoscaler) WithAppliedMinimum(u record.Undo) record.Undo {
	if a.MinApplied && u.Floor == a.Min {
		u.MinReplicas, u.Floor = a.Min, 0
	}
	return u
}

// UsersScaleUp is the selectPolicy for scaling up that its user wants, by the spec and by KEDA's annotations.
func (a Autoscaler) UsersScaleUp(last *record.Undo) string {
	if a.UsersPause.Up {
		return record.PolicyDisabled
	}
	return a.Written(last).ScaleUp
}
