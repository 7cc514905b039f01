package fsm

import "time"

// freezeGrace is for a sync that began before a freeze. Nothing shows that it is over.
const freezeGrace = 5 * time.Second

// freezing pauses an HPA by disabling both directions, which leaves it healthy to other tools.
//
// It proves nothing, so Capacity does not rest on it. Each write to a count is conditional
// on the count that was read. A late write that lowers the old slot is refilled, and one
// that raises it raises N.
var freezing = feature{place: func(f flight, a *autoscaler, want placement) placement {
	want.forgetting = f.remembersFreeze(a, want)
	return want
}}

// remembersFreeze says that the HPA may still know what it wanted while frozen, which is as long as the floor lasts.
func (f flight) remembersFreeze(a *autoscaler, want placement) bool {
	last, _ := f.lastUndo(a)
	return want.floor > 0 && (a.frozen || f.obs.Settings.Freeze && last.AddedBehavior)
}

// pausesByFreezing leaves out KEDA, whose own pause looks healthy already.
func (v *view) pausesByFreezing(a *autoscaler) bool {
	return a.frozen || v.obs.Settings.Freeze && a.CanFollow && !a.paused()
}

// seeFreezes lets an HPA that a handover has frozen count as paused.
func (p *pass) seeFreezes() {
	for _, a := range p.autoscalers {
		if u, ok := p.anyUndo(a); ok && disabledByUs(a, u) == bothWays && u.Aim == a.Target {
			a.frozen, a.SawTarget, a.Grace = true, true, freezeGrace
		}
	}
}

func (a *autoscaler) paused() bool { return a.frozen || a.Autoscaler.paused() }

// pauses says that a patch leaves the autoscaler paused, in either way.
func pauses(aim Aim) bool {
	_, retargets := SlotOf(aim.Target)
	record, _ := ParseRecord(aim.Record)
	return retargets || record.Undo != nil && record.Undo.ScaleUp != nil
}
