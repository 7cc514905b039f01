package protection

import (
	"cmp"
	"reflect"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// recorded is what has been written, under whichever record. It may be nil.
func (g *pass) recorded() *record.Undo { return cmp.Or(g.last, g.shared) }

func (g *pass) frozenByUs() autoscaler.Directions {
	if g.recorded() == nil {
		return autoscaler.Directions{}
	}
	return g.a.DisabledBy(*g.recorded())
}

func (g *pass) settleEnds() time.Time {
	return g.state.Protection.ResumedAt.Add(*cmp.Or(g.Settings.Settle, &g.a.Window))
}

// settling says that the autoscaler is live, and still needs its floor, or a behavior that keeps it from
// jumping to what it wanted while it was frozen.
func (g *pass) settling() bool {
	// A behavior that someone has removed is not put back.
	needed := g.recorded() != nil && g.recorded().AddedBehavior && g.a.ScaleDown != "" || g.floorLeft() > 0
	stripped := g.freezeErr != nil && g.shared == nil && g.state.Reverts.UsedUp()
	return needed && !stripped && !g.mustYield() && !g.passed(g.settleEnds())
}

// floorLeft is the floor that we have written. One that is refused, or keeps being undone, must not hold up the thaw.
func (g *pass) floorLeft() int32 {
	last := g.recorded()
	if last == nil || g.state.StalledBy(machine.PauseReverted) {
		return 0
	}
	if undone := last.Floor != g.a.Min; undone && (g.state.Reverts.UsedUp() || g.WriteError != "") {
		return 0
	}
	return min(last.Floor, g.state.Protection.Floor)
}

// targetMayRun is true too for a target that Handover cannot read.
func (g *pass) targetMayRun() bool { return g.Target.Spec > 0 || g.Target.Kind == "" }

// claims is empty once there is nothing left to hold.
func (g *pass) claims() []autoscaler.Claim {
	switch {
	case g.state.Phase == machine.Protecting:
		c := g.a.Freezing(autoscaler.ByProtection, autoscaler.Both(), g.targetMayRun())
		c.Floor = max(c.Floor, g.state.Protection.Floor)
		return []autoscaler.Claim{c}
	case g.state.Phase == machine.Paused:
		return g.a.ClaimsByHand(g.now, g.targetMayRun())
	case g.settling():
		return []autoscaler.Claim{{By: autoscaler.ByProtection, KeepBehavior: true, Floor: g.floorLeft()}}
	}
	return nil
}

// freezeWrites make the autoscaler meet the claims. The record goes last, with our field ownership.
func (g *pass) freezeWrites() []machine.Action {
	if g.shared != nil {
		return g.sharedWrites()
	}
	if g.a.InHandover() && g.a.Freeze == "" {
		return nil
	}
	claims := g.claims()
	patch, u := g.a.Patch(g.last, claims...)
	patch.Target, u.Target, u.Aim = g.a.Target, g.a.Target, g.a.Target
	over, changes := len(claims) == 0, g.a.ChangedBy(patch)
	freeze := record.Freeze{Coordinator: cmp.Or(g.freeze.Coordinator, g.Coordinator), Rollout: g.state.Protection.Rollout, AfterRestore: g.followsRestore(), Undo: u}
	patch.Freeze, patch.Record = true, freeze.Text()
	action := machine.Action{Object: g.a.Object, Patch: &patch}
	switch {
	case over && (g.Restore || g.a.InHandover()) && g.a.Freeze != "":
		// In one patch, so that a running copy does not take it for a revert.
		patch.Record = ""
	case over && changes:
	case over && (g.a.Freeze != "" || g.a.Ours):
		action = machine.Action{Object: g.a.Object, Disown: true}
	case over, !changes && patch.Record == g.a.Freeze:
		return nil
	case g.a.MayMeetAnApply(patch) && !g.passed(g.applyEnds()):
		return nil
	case g.wasUndone():
		action.UndoesWriter = cmp.Or(g.a.Writer, machine.UnknownWriter)
	}
	return []machine.Action{action}
}

// sharedWrites keep the protection's claim in a handover's record. A pause by hand is the handover's to write there,
// and takes the place of that claim in the same patch.
func (g *pass) sharedWrites() []machine.Action {
	if g.a.PausedByHand(g.now).Any() {
		return nil
	}
	var claims []autoscaler.Claim
	if g.state.Protection != nil {
		claims = g.claims()
	}
	patch, possible := g.a.Amend(autoscaler.ByProtection, claims...)
	next, _ := record.Parse(patch.Record) // it has just been written
	action := machine.Action{Object: g.a.Object, Patch: &patch}
	switch {
	case !possible, g.a.MayMeetAnApply(patch) && !g.passed(g.applyEnds()):
		return nil
	case !reflect.DeepEqual(next.Undo.Protection, g.shared.Protection):
	case g.wasUndone() && g.a.ChangedBy(patch):
		action.UndoesWriter = cmp.Or(g.a.Writer, machine.UnknownWriter)
	default:
		return nil
	}
	return []machine.Action{action}
}

// applyEnds is when the tool that began a rollout has had its time to apply the autoscaler.
func (g *pass) applyEnds() time.Time {
	if g.state.Phase != machine.Protecting || !g.a.Applied {
		return time.Time{}
	}
	return g.state.Protection.Started.Add(autoscaler.ApplyTime)
}

// amendHandover is for a command, which begins or ends a pause by hand whether or not the handover's coordinator runs.
func (g *pass) amendHandover() []machine.Action {
	claims := g.a.ClaimsByHand(g.now, !g.a.HasPausedTarget())
	if g.Restore {
		claims = nil
	}
	if patch, possible := g.a.Amend(autoscaler.ByHand, claims...); possible && g.a.ChangedBy(patch) && (len(claims) > 0 || g.a.Frozen()) {
		return []machine.Action{{Object: g.a.Object, Patch: &patch}}
	}
	return nil
}

// wasUndone says that something that we wrote is no longer there.
func (g *pass) wasUndone() bool {
	if u := g.shared; u != nil {
		return u.Protection != nil && u.Protection.Frozen && g.a.DisabledBy(*u) != autoscaler.Both()
	}
	return g.last != nil && (g.freezeErr != nil || g.a.Reverted(*g.last))
}
