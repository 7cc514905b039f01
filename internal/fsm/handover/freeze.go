package handover

import (
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// freezing pauses an HPA by disabling both directions, which leaves it healthy to other tools.
//
// A sync of the HPA controller that began earlier may still write its count. So we put a mark in the HPA's
// status, and wait until the controller has replaced it. Only a sync that began after the mark can do that,
// since an earlier one meets a conflict. The syncs of one HPA are serial, so no earlier one is left by then.
var freezing = feature{
	place: func(f flight, a *scaler, want placement) placement {
		want.keepBehavior = f.remembersFreeze(a, want)
		return want
	},
}

// remembersFreeze says that the HPA may still know what it wanted while frozen, which is until the end of the settle time.
func (f flight) remembersFreeze(a *scaler, want placement) bool {
	last := f.anyUndo(a)
	settling := want.floor > 0 || f.Standstill != nil && !f.passed(f.standstillFloorEnds())
	return settling && (a.frozen || last != nil && last.AddedBehavior)
}

// seeFreezes lets an HPA that a handover has frozen count as paused.
func (p *pass) seeFreezes() {
	for _, a := range p.autoscalers {
		if p.recordHidesFreeze(a) {
			a.record.own = false
		}
		if u := p.anyUndo(a); u.Pauses() && a.DisabledBy(*u) == autoscaler.Both() && u.Aim == a.Target && !a.heldByLowerRank() {
			// A sync that has seen someone else's minimum may still enforce it, so the proof begins again.
			a.frozen, a.statusMarked = true, u.Marked && a.Min <= 1
			a.SawPause = a.statusMarked && !a.MarkStands
		}
	}
	if p.inFlight() {
		p.restartSettleWhileFrozen()
	}
}

// markWrites begin the proof of a freeze.
func (f flight) markWrites(a *scaler) []machine.Action {
	if !a.frozen || a.statusMarked {
		return nil
	}
	_, u := f.patchFor(a, paused)
	u.Marked = true
	return []machine.Action{{Object: a.Object, Mark: record.Text(f.Plan, &u)}}
}

// lostRecord stands in for one until our field ownership is gone too.
const lostRecord = "lost"

// withLostRecords shows a record that has been taken off a freeze of ours as a damaged one. It is for a new process,
// which has nothing but field ownership to tell that freeze from policies of its user's.
func withLostRecords(autoscalers []autoscaler.Autoscaler) (_ []autoscaler.Autoscaler, found bool) {
	autoscalers = slices.Clone(autoscalers)
	for i, a := range autoscalers {
		if u := a.GuessUndo(); a.CanFreeze && a.Record+a.Freeze+a.Pause == "" && a.OurPolicies == autoscaler.Both() && u.ScaleUp != nil && u.ScaleDown != nil {
			autoscalers[i].Record, found = lostRecord, true
		}
	}
	return autoscalers, found
}

// recordHidesFreeze says that a record of another handover, as from an exported manifest, has been written
// over that of our freeze. Going by it would leave the HPA frozen for good.
func (v *view) recordHidesFreeze(a *scaler) bool {
	h, r := v.state.Handover, a.record
	if h == nil || v.obs.Adopt || r.Undo == nil || r.Undo.ScaleUp != nil {
		return false
	}
	return h.Undos[a.UID].ScaleUp != nil && !r.Started.Equal(h.Plan.Started)
}

// restartSettleWhileFrozen starts the settle time again while the HPA that it is for is still frozen, as after
// a crash or a refused write. A frozen HPA goes on remembering the counts that it wants.
func (p *pass) restartSettleWhileFrozen() {
	switch f := p.flight(); {
	case f.Standstill == nil && f.isFrozenFor(f.to):
		f.ZeroAt = time.Time{}
	case f.Standstill != nil:
		if side, _ := f.standstillSlots(); f.isFrozenFor(side) {
			f.Standstill.Since = p.now
		}
	}
}

func (v *view) isFrozenFor(s *slot) bool {
	a := v.autoscalerFor(s)
	return a != nil && (a.frozen || a.heldByLowerRank() && a.FrozenForRollout())
}

func (a *scaler) paused() bool { return a.frozen || a.HasPausedTarget() }
