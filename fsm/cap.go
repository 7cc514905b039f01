package fsm

import "time"

// capHistory is the maximum of an HPA that scales up the new slot. A sync that began before
// that was raised still goes by the old one, and would cut a higher count down to it.
type capHistory struct {
	Current, Old int32
	Raised       time.Time
}

// capFor keeps both slots together within the HPA's maximum plus surge. Only
// pods that are overdue to end take none of that room.
func (f flight) capFor(a *autoscaler) int32 {
	old, overdue := f.from.pods.Footprint(), f.from.Spec == 0 && f.state.Phase == Stalled
	if !f.usesScaleUpOnly(a) || old == 0 || overdue {
		return 0
	}
	least := max(1, f.to.Spec)
	u, _ := f.lastUndo(a)
	// It does not fall, so that no rival can make us move it to and fro.
	if live := a.Target == f.to.Name && (u.Resumed || u.ScaleDown != nil && u.ScaleUp == nil); live && !f.overwrote(a) {
		least = max(least, a.actualMax)
	}
	if f.operatorScales() {
		least = max(least, f.from.Spec)
	}
	return max(least, a.Max+f.bounds().Ceiling-f.Plan.N-old-f.to.pods.Leaving())
}

// overwrote says that a sync which began before our last write to the new slot
// has put a lower count over it. The pods that this ends take up room. A rival
// can make it seem so again and again, so our answers to it count as a fight.
func (f flight) overwrote(a *autoscaler) bool {
	lowered := f.to.autoscaled() && f.to.Spec < f.Left[f.to.Name] && f.to.pods.Leaving() > 0
	return lowered && f.scalesUpNewSlot(a) && !f.outOfAnswers()
}

// lowersCap says that a patch makes room for the pods that an overwritten count has ended.
func (f flight) lowersCap(a *autoscaler, want placement, aim Aim) bool {
	return want.upOnly && aim.Max != 0 && aim.Max < a.actualMax && f.overwrote(a)
}

// trackCap keeps the history of the cap.
func (p *pass) trackCap() {
	f := p.flight()
	switch a := f.scalingUp(); {
	case a == nil:
		f.Cap = capHistory{}
	case f.Cap.Current != 0 && a.actualMax > f.Cap.Current:
		f.Cap = capHistory{Current: a.actualMax, Old: f.capInForce(), Raised: p.now}
	default:
		f.Cap.Current = a.actualMax
	}
}

// capInForce is the highest count that no sync of the HPA will lower.
func (f flight) capInForce() int32 {
	if f.passed(f.oldCapEnds()) {
		return f.Cap.Current
	}
	return min(f.Cap.Old, f.Cap.Current)
}

func (f flight) oldCapEnds() time.Time {
	return f.Cap.Raised.Add(min(syncGrace, f.obs.Settings.ProgressDeadline/2))
}
