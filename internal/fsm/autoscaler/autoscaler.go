package autoscaler

import (
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// Autoscaler is an HPA or a ScaledObject, as it was read.
type Autoscaler struct {
	machine.Object
	Target   string
	Min, Max int32
	// MinUnset says that Min is a default, and the field is absent.
	MinUnset bool
	// ScaleDown and ScaleUp are its selectPolicy values, and empty where they are absent.
	ScaleDown, ScaleUp string
	// Tuned says that its spec.behavior differs from the defaults in more than the two selectPolicy values.
	Tuned bool
	// Idle is a ScaledObject's idleReplicaCount, which KEDA lets go below the minimum.
	Idle *int32
	// Window is its scale-down stabilization window.
	Window time.Duration
	// WholeLoad says that one of its metrics is not shared out among the pods.
	WholeLoad bool
	// ScaledToZero says that the HPA emptied its target itself, and will wake it.
	ScaledToZero bool

	// CanFreeze says that it is paused by its policies. KEDA has a pause of its own, which is shown as a [record.PausedTarget].
	CanFreeze bool
	// SawPause says that its controller has reported a pause by its target.
	SawPause bool
	// Grace is how long after that a write may still come, for a kind that gives no proof that its last one is over.
	Grace time.Duration
	// MarkStands says that its status still has what [machine.Action.Mark] has put there.
	MarkStands bool

	// Controller names the object that controls it, if any.
	Controller string
	// Pinned is the annotation by which its user has fixed the count, if any.
	Pinned string
	// UsersPause has the directions that its user has paused by KEDA's annotations.
	UsersPause Directions
	// TooOld is the version of a KEDA that cannot be paused.
	TooOld string
	// Denial is why the API server refused the last write to it, if it did.
	Denial string

	Ownership
	// Record is the text of a handover's record, and Freeze that of a protection's or a pause's. A write leaves one of the two.
	Record, Freeze string
	// Pause is the text of a [record.Pause].
	Pause string
	// SpareMin is a copy of its user's minimum while another is in its place, for when the record is damaged.
	SpareMin *int32

	// capped says that the cluster has a lower maximum than Max, from a record of format 1.
	capped bool
}

// Ownership is what an autoscaler's managedFields say.
type Ownership struct {
	// Writer is the other field manager that last wrote to its spec.
	Writer  string
	Writers Writers
	// Applied says that some tool applies it server-side.
	Applied bool
	// Ours says that we own a field. OurPolicies and OurMin say which of those are as we set them.
	Ours, OurMin bool
	OurPolicies  Directions
	// MinApplied says that a tool has applied the minimum as it is now. It is its user's then, even if we had set the same.
	MinApplied bool
	// UsersDisabled are the directions that its user has applied as disabled, whether or not we had disabled them too.
	UsersDisabled Directions
}

// Writers are the other field managers that own an autoscaler's fields.
type Writers struct{ Target, Min, Max string }

// Directions says which ways of scaling are meant.
type Directions struct{ Up, Down bool }

// Both is up and down.
func Both() Directions { return Directions{Up: true, Down: true} }

// Any says that it is at least one.
func (d Directions) Any() bool { return d.Up || d.Down }

func (d Directions) with(other Directions) Directions {
	return Directions{Up: d.Up || other.Up, Down: d.Down || other.Down}
}

// OwnedAdvice says what to do about an HPA that has a Controller.
func (a Autoscaler) OwnedAdvice() string {
	if strings.HasPrefix(a.Controller, string(machine.KindScaledObject)+" ") {
		return "let Handover get, list, watch and patch ScaledObjects (rbac.keda in its chart)"
	}
	return "turn autoscaling off in " + a.Controller + ", and create an HPA that no controller owns"
}

// Slot is the name of its target, also while it is paused.
func (a Autoscaler) Slot() string {
	slot, _ := record.SlotOf(a.Target)
	return slot
}

// HasPausedTarget says that it is paused in another way than by a freeze.
func (a Autoscaler) HasPausedTarget() bool {
	_, paused := record.SlotOf(a.Target)
	return paused
}

// InHandover says that it bears a handover's record or pause.
func (a Autoscaler) InHandover() bool { return a.HasPausedTarget() || a.Record != "" }

// DisabledBy says which directions are disabled as a record of ours has it.
func (a Autoscaler) DisabledBy(u record.Undo) Directions {
	return Directions{Up: u.ScaleUp != nil && a.ScaleUp == record.PolicyDisabled, Down: u.ScaleDown != nil && a.ScaleDown == record.PolicyDisabled}
}

// Frozen says that a protection, or a pause by hand, keeps it from scaling one way or both.
func (a Autoscaler) Frozen() bool {
	if r, err := record.Parse(a.Record); err == nil && r.Undo != nil && (r.Undo.ByHand || r.Undo.Protection != nil) {
		return a.DisabledBy(*r.Undo).Any()
	}
	u, found := a.UndoOfFreeze()
	return found && a.DisabledBy(a.WithOwnedPolicies(u)).Any()
}

// HeldBesideHandover says that a handover's record has a protection's claim too.
func (a Autoscaler) HeldBesideHandover() bool {
	r, _ := record.Parse(a.Record) // one that cannot be read has none
	return r.Undo != nil && r.Undo.Protection != nil
}

// FrozenForRollout says that its record tells of a rollout, for which it stays frozen after a pause by hand.
func (a Autoscaler) FrozenForRollout() bool {
	freeze, _ := record.ParseFreeze(a.Freeze) // one that cannot be read tells of none
	return freeze.Rollout
}

// FrozenByOther says that another coordinator than the named one has frozen it.
func (a Autoscaler) FrozenByOther(coordinator string) bool {
	freeze, _ := record.ParseFreeze(a.Freeze) // one that cannot be read is nobody's
	return freeze.Coordinator != "" && freeze.Coordinator != coordinator
}
