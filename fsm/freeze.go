package fsm

import (
	"slices"
	"time"
)

// syncGrace is for a sync that began before an edit of its HPA, such as a freeze. Nothing shows that it is over.
const syncGrace = 5 * time.Second

// freezing pauses an HPA by disabling both directions, which leaves it healthy to other tools.
//
// It proves nothing, so Capacity does not rest on it. Each write to a count is conditional
// on the count that was read. A late write that lowers a slot is refilled, and one that
// raises it raises N.
var freezing = feature{
	limit: func(f flight, l limits) limits {
		if f.mayMissFreeze(l.newCount()) {
			l.newAtMost = 0
		}
		return l
	},
	place: func(f flight, a *autoscaler, want placement) placement {
		want.forgetting = f.remembersFreeze(a, want)
		return want
	},
}

// mayMissFreeze says that the empty new slot's own HPA may still go by its user's minimum,
// and would raise that count to it, past the surge.
func (f flight) mayMissFreeze(count int32) bool {
	return !f.Quiet && f.to.Spec == 0 && slices.ContainsFunc(f.autoscalers, func(a *autoscaler) bool {
		return a.frozen && a.Target == f.to.Name && f.original(a).MinReplicas > count
	})
}

// remembersFreeze says that the HPA may still know what it wanted while frozen, which is until the end of the settle time.
func (f flight) remembersFreeze(a *autoscaler, want placement) bool {
	last, _ := f.lastUndo(a)
	settling := want.floor > 0 || f.Park != nil && !f.passed(f.parkedFloorEnds())
	return (settling || want.upOnly) && (a.frozen || last.AddedBehavior)
}

// pausesByFreezing leaves out KEDA, whose own pause looks healthy already.
func (v *view) pausesByFreezing(a *autoscaler) bool {
	return a.frozen || v.obs.Settings.Freeze && a.CanFollow && !a.paused()
}

// seeFreezes lets an HPA that a handover has frozen count as paused.
func (p *pass) seeFreezes() {
	for _, a := range p.autoscalers {
		if p.recordHidesFreeze(a) {
			a.record.own = false
		}
		if u, ok := p.anyUndo(a); ok && disabledByUs(a, u) == bothWays && u.Aim == a.Target {
			a.frozen, a.SawTarget, a.Grace = true, true, syncGrace
		}
	}
	if p.inFlight() {
		p.settleFromThaw()
	}
}

// recordHidesFreeze says that a record of another handover, as from an exported manifest, has been written
// over that of our freeze. Going by it would leave the HPA frozen for good.
func (v *view) recordHidesFreeze(a *autoscaler) bool {
	h, r := v.state.Handover, a.record
	if h == nil || v.obs.Adopt || r.Undo == nil || r.Undo.ScaleUp != nil {
		return false
	}
	return h.Undos[a.UID].ScaleUp != nil && !r.Started.Equal(h.Plan.Started)
}

// settleFromThaw starts the settle time again while the HPA that it is for is still frozen, as after
// a crash or a refused write. Until the thaw, that HPA goes on adding to its memory.
func (p *pass) settleFromThaw() {
	f := p.flight()
	side, began := f.to, &f.ZeroAt
	if f.Park != nil {
		side, _ = f.parkedSides()
		began = &f.Park.Since
	}
	if a := f.autoscalerFor(side); a != nil && a.frozen && !began.IsZero() {
		*began = p.now
	}
}

func (a *autoscaler) paused() bool { return a.frozen || a.Autoscaler.paused() }

// pauses says that a patch leaves the autoscaler paused, in either way.
func pauses(aim Aim) bool {
	_, retargets := SlotOf(aim.Target)
	record, _ := ParseRecord(aim.Record)
	return retargets || record.Undo != nil && record.Undo.ScaleUp != nil
}
