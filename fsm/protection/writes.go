package protection

import (
	"cmp"
	"time"

	"github.com/handover-dev/handover/fsm/autoscaler"
	"github.com/handover-dev/handover/fsm/machine"
	"github.com/handover-dev/handover/fsm/record"
)

func (g *pass) frozenByUs() autoscaler.Directions {
	if g.last == nil {
		return autoscaler.Directions{}
	}
	return g.a.DisabledBy(*g.last)
}

func (g *pass) settleEnds() time.Time {
	return g.state.Protection.ThawedAt.Add(*cmp.Or(g.Settings.Settle, &g.a.Window))
}

// settling says that the autoscaler is live, and still needs its floor, or a behavior that keeps it from
// jumping to what it wanted while it was frozen.
func (g *pass) settling() bool {
	// A behavior that someone has removed is not put back.
	needed := g.last != nil && g.last.AddedBehavior && g.a.ScaleDown != "" || g.floorLeft() > 0
	stripped := g.freezeErr != nil && g.state.Fight.UsedUp()
	return needed && !stripped && !g.mustYield() && !g.passed(g.settleEnds())
}

// floorLeft is the floor that we have written. One that is refused, or keeps being undone, must not hold up the thaw.
func (g *pass) floorLeft() int32 {
	if g.last == nil || g.state.StalledBy(machine.PauseReverted) {
		return 0
	}
	if undone := g.last.Floor != g.a.Min; undone && (g.state.Fight.UsedUp() || g.WriteError != "") {
		return 0
	}
	return min(g.last.Floor, g.state.Protection.Floor)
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
		return []autoscaler.Claim{{By: autoscaler.ByProtection, Forgetting: true, Floor: g.floorLeft()}}
	}
	return nil
}

// freezeWrites make the autoscaler meet the claims. The record goes last, with our field ownership.
func (g *pass) freezeWrites() []machine.Action {
	if g.a.InHandover() && g.a.Freeze == "" {
		return nil
	}
	claims := g.claims()
	aim, u := g.a.Patch(g.last, claims...)
	aim.Target, u.Target, u.Aim = g.a.Target, g.a.Target, g.a.Target
	over, changes := len(claims) == 0, g.a.ChangedBy(aim)
	freeze := record.Freeze{Coordinator: cmp.Or(g.freeze.Coordinator, g.Coordinator), Rollout: g.state.Protection.Rollout, AfterRestore: g.followsRestore(), Undo: u}
	aim.Freeze, aim.Record = true, freeze.Text()
	action := machine.Action{Object: g.a.Object, Patch: &aim}
	switch {
	case over && (g.Restore || g.a.InHandover()) && g.a.Freeze != "":
		// In one patch, so that a running copy does not take it for a revert.
		aim.Record = ""
	case over && changes:
	case over && (g.a.Freeze != "" || g.a.Ours):
		action = machine.Action{Object: g.a.Object, Disown: true}
	case over, !changes && aim.Record == g.a.Freeze:
		return nil
	case g.wasUndone():
		action.Answers = cmp.Or(g.a.Writer, machine.UnknownWriter)
	case g.a.MayMeetAnApply(aim) && !g.passed(g.applyEnds()):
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
	if aim, possible := g.a.Amend(autoscaler.ByHand, claims...); possible && g.a.ChangedBy(aim) && (len(claims) > 0 || g.a.Frozen()) {
		return []machine.Action{{Object: g.a.Object, Patch: &aim}}
	}
	return nil
}

// wasUndone says that something that we wrote is no longer there.
func (g *pass) wasUndone() bool {
	return g.last != nil && (g.freezeErr != nil || g.a.Reverted(*g.last))
}
