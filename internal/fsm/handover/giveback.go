package handover

import (
	"slices"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// giveBack lists the writes that end the handover's claim on each autoscaler, and leave a lone one on the given slot.
func (v *view) giveBack(slot string) []machine.Action {
	var actions []machine.Action
	for _, a := range v.startingWith(slot) {
		if _, known := v.lastUndo(a); !known && !a.InHandover() {
			continue
		}
		want := placement{slot: v.original(a).Target}
		if v.serves(a, slot) {
			want = placement{slot: slot, resumed: v.inFlight() && v.state.Handover.Finishing}
		}
		if action := v.leaveToOtherClaims(a, want.slot); action != nil {
			actions = append(actions, *action)
		} else if a.Target != want.slot || v.altered(a) {
			actions = append(actions, *v.aim(a, want))
		}
	}
	return actions
}

// leaveToOtherClaims returns the write that leaves an autoscaler to a claim of lower rank, with no moment of freedom between. It is nil if there is none.
func (v *view) leaveToOtherClaims(a *scaler, slot string) *machine.Action {
	last, claims := v.anyUndo(a), v.otherClaims(a, slot)
	freeze := record.Freeze{Rollout: slices.ContainsFunc(claims, func(c autoscaler.Claim) bool { return c.By == autoscaler.ByProtection && c.Frozen.Any() })}
	if !v.obs.Released {
		freeze.Coordinator = v.obs.Coordinator
	}
	// Only a coordinator would end the claim that follows a restore.
	if side, _ := v.pair(slot); v.restoring() && freeze.Coordinator != "" && side.Spec > 0 && last != nil {
		if v.flight().misleadsWhenLive(a, side) {
			freeze.Rollout, freeze.AfterRestore = true, true
			claims = append(claims, a.Freezing(autoscaler.ByProtection, autoscaler.Both(), true))
		} else if last.AddedBehavior && len(claims) == 0 {
			claims = append(claims, autoscaler.Claim{By: autoscaler.ByProtection, KeepBehavior: true})
		}
	}
	if len(claims) == 0 || !a.InHandover() {
		return nil
	}
	for i := range claims {
		claims[i].Target = slot
	}
	aim, u := a.Patch(last, claims...)
	freeze.Undo, freeze.Undo.Target = u, slot
	aim.Record, aim.Freeze = freeze.Text(), true
	return &machine.Action{Object: a.Object, Patch: &aim}
}

// misleadsWhenLive says that an autoscaler on that slot would count pods which may still be warming up.
func (f flight) misleadsWhenLive(a *scaler, side *slot) bool {
	countsThem := side == f.to || side.SelectsTwin
	// A pause by hand keeps the handover from following the load, but a restore ends that pause too.
	wouldFollow := f.followsLoad() || a.PausedByHand(f.now).Up && f.obs.Settings.FollowLoad && !f.obs.Load.Blind
	return countsThem && a.paused() && f.to.Ready > 0 && wouldFollow && f.obs.Settings.WarmUp > 0
}
