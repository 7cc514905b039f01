package autoscaler

import (
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// ApplyTime is how long a deploy tool gets, from the change that starts a release, to apply the autoscaler too.
// An apply that meets a write of ours would undo it at best, and at worst fail on a conflict.
const ApplyTime = time.Second

// Patch returns the one write that meets the claims, and the record of what it replaces. The caller puts that record in the patch.
func (a Autoscaler) Patch(last *record.Undo, claims ...Claim) (machine.Patch, record.Undo) {
	all, beside := ranked(claims)
	c := a.spelledOut(all)
	users := a.Written(last)
	written, want := users.declared(c), a.resolve(users, c)
	u := record.Undo{Target: written.Target, MinReplicas: written.Min, MinUnset: written.MinUnset, Aim: want.Target, AddedBehavior: a.addsBehavior(written, c)}
	patch := machine.Patch{Target: want.Target, Min: want.Min, MinUnset: want.MinUnset}
	if want.Min != written.Min {
		u.Floor, patch.SpareMin = want.Min, &written.Min
	}
	if a.capped || want.Max != a.Max {
		patch.Max = want.Max
	}
	if want.Idle == nil {
		u.Idle, patch.DropIdle = written.Idle, a.Idle != nil
	} else if a.Idle == nil {
		patch.Idle = want.Idle
	}

	if c.Frozen.Up {
		u.ScaleUp = &written.ScaleUp
	}
	if c.Frozen.Down {
		u.ScaleDown = &written.ScaleDown
	}
	switch {
	case beside == nil, c.Pause && a.CanFreeze:
	case beside.By == ByHand:
		u.ByHand = true
	default:
		u.Protection = &record.Protection{Frozen: beside.Frozen.Any(), Floor: beside.Floor}
	}
	if want.ScaleDown != a.ScaleDown {
		patch.ScaleDown = &want.ScaleDown
	}
	if (want.ScaleUp == record.PolicyDisabled) != (a.ScaleUp == record.PolicyDisabled) {
		patch.ScaleUp = &want.ScaleUp
	}
	return patch, u
}

// ChangedBy says that a patch changes the spec.
func (a Autoscaler) ChangedBy(patch machine.Patch) bool {
	patch.MinUnset, patch.SpareMin, patch.Record, patch.Freeze = false, nil, "", false
	return patch != machine.Patch{Target: a.Target, Min: a.Min}
}

// MayMeetAnApply says that a patch changes a field which a deploy tool may be about to apply.
func (a Autoscaler) MayMeetAnApply(patch machine.Patch) bool {
	statedPolicy := a.ScaleDown != "" && (patch.ScaleUp != nil || patch.ScaleDown != nil)
	return a.Applied && (patch.Min != a.Min || statedPolicy)
}

// Amend is for a claimant that does not keep the record. It returns the patch that puts its claims in the place of
// its earlier ones, and keeps those that the record tells of. There is none while the record cannot be read.
func (a Autoscaler) Amend(by Claimant, claims ...Claim) (patch machine.Patch, possible bool) {
	handover, _ := record.Parse(a.Record) // Damaged tells of the errors
	freeze, _ := record.ParseFreeze(a.Freeze)
	patchFor := func(holder Claimant, last record.Undo) (machine.Patch, *record.Undo) {
		kept := slices.DeleteFunc(a.claimsIn(holder, last), func(c Claim) bool { return c.By == by })
		patch, u := a.Uncapped(&last).Patch(&last, append(kept, claims...)...)
		u.Marked, u.Resumed = last.Marked && !a.Reverted(last), last.Resumed
		return patch, &u
	}
	var u *record.Undo
	switch {
	case a.Damaged():
		return patch, false
	case handover.Undo != nil:
		patch, u = patchFor(ByHandover, *handover.Undo)
		patch.Record = record.Text(handover.Plan, u)
	case a.Freeze != "":
		patch, u = patchFor(ByProtection, freeze.Undo)
		freeze.Undo = *u
		patch.Record, patch.Freeze = freeze.Text(), true
	default:
		patch, _ = a.Patch(nil, append([]Claim{{By: by, Target: a.Target}}, claims...)...)
		patch.Target = a.Target
	}
	return patch, true
}

// claimsIn returns the claims that a record was written for, as far as they stand. To answer a revert is the holder's business.
func (a Autoscaler) claimsIn(holder Claimant, u record.Undo) []Claim {
	c := Claim{By: holder, Target: a.Target, NoIdle: u.Idle != nil && a.Idle == nil, KeepBehavior: u.AddedBehavior && a.ScaleDown != ""}
	c.Pause = holder == ByHandover && u.Pauses() && !a.Reverted(u)
	switch {
	case u.Floor != a.Min:
	case u.Floor > u.MinReplicas:
		c.Floor = u.Floor
	default:
		c.Lower = u.MinReplicas - u.Floor
	}
	if u.ByHand {
		return []Claim{c, {By: ByHand, Frozen: a.DisabledBy(u)}}
	}
	if u.Protection != nil {
		return append(ProtectionIn(&u), c)
	}
	c.Frozen = a.DisabledBy(u)
	return []Claim{c}
}
