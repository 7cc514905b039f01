package fsm

import (
	"math"
	"slices"
	"time"

	"github.com/handover-dev/handover/fsm/internal/replicas"
	"github.com/handover-dev/handover/fsm/internal/undo"
)

// scaleUpOnly lets the HPA be live on the new slot while that fills, with scaling down disabled.
var scaleUpOnly = feature{
	limit: func(f flight, l limits) limits {
		if f.scalingUp() != nil {
			// The old slot is not grown for a rise, even where that takes the new one past its step.
			l.newForLoad = f.Plan.N - max(f.from.Spec, f.Left[f.from.Name])
			l.newAtMost = min(l.newAtMost, f.capInForce())
		}
		return l
	},
	place: func(f flight, a *autoscaler, want placement) placement {
		switch {
		case want.resumed:
			want.cap = f.capFor(a)
		case f.mayScaleUp(a):
			want = placement{slot: f.to.Name, cap: f.capFor(a), upOnly: true}
		}
		return want
	},
	alarms: func(f flight) []time.Time {
		var alarms []time.Time
		if f.awaitsRise() {
			alarms = append(alarms, f.state.LastProgress.Add(riseReport))
		}
		if f.Cap.Old < f.Cap.Current {
			alarms = append(alarms, f.oldCapEnds())
		}
		return alarms
	},
}

// riseReport is ample for the HPA's status, which comes right after its scale.
const riseReport = 5 * time.Second

// usesScaleUpOnly is false where the new pods are no guide to the load: behind a switched Service, and while they warm up.
func (v *view) usesScaleUpOnly(a *autoscaler) bool {
	return v.obs.Settings.ScaleUpOnly && a.CanFollow && v.obs.Traffic == nil && v.obs.Settings.WarmUp == 0
}

// scalesUpNewSlot says that the HPA is live on the new slot, and can only raise it.
func (f flight) scalesUpNewSlot(a *autoscaler) bool {
	if a.ScaleDown != undo.PolicyDisabled || a.Target != f.Plan.To {
		return false
	}
	u, ok := f.lastUndo(a)
	return ok && u.ScaleDown != nil && u.ScaleUp == nil && u.Aim == a.Target
}

// scalingUp returns the new slot's HPA, if it scalesUpNewSlot.
func (f flight) scalingUp() *autoscaler {
	if a := f.autoscalerFor(f.to); a != nil && f.scalesUpNewSlot(a) {
		return a
	}
	return nil
}

// mayScaleUp waits for a ready pod, since an HPA with no metrics is as good as
// paused and must not pass for live.
func (f flight) mayScaleUp(a *autoscaler) bool {
	switch {
	case f.Filled, !f.usesScaleUpOnly(a), !f.serves(a, f.to.Name), f.to.Spec == 0:
		return false
	}
	return f.scalesUpNewSlot(a) || f.Quiet && f.to.pods.TakingLoad() > 0
}

// noteCountBeforeScalingUp sees that only what comes from now on is the HPA's word on the load.
func (p *pass) noteCountBeforeScalingUp() {
	f := p.flight()
	begins := slices.ContainsFunc(p.autoscalers, func(a *autoscaler) bool { return f.mayScaleUp(a) && !f.scalesUpNewSlot(a) })
	if begins && f.to.Spec > f.Left[f.to.Name] {
		f.noteCount(f.to.Name, f.to.Spec)
	}
}

// riseOfBothSlots applies the HPA's latest rise to both slots. It sees only the new
// one's share of the pods, and would need several rounds to make up for the rest.
func riseOfBothSlots(a Autoscaler, to replicas.Counts, beside int32) int32 {
	if a.WholeLoad {
		return 0
	}
	// Without it, 10/3 of 3 pods could round up to 11.
	const roundingError = 1e-9
	sharing := min(to.TakingLoad(), a.Rise.From) + beside
	return int32(min(math.Ceil(a.Rise.Factor*float64(sharing)-roundingError), replicas.Most))
}

// awaitsRise says that the HPA has raised the new slot and not yet said why. A
// patch of ours would make its status update fail, and the Rise would be lost.
func (f flight) awaitsRise() bool {
	a := f.scalingUp()
	if a == nil || a.WholeLoad {
		return false
	}
	return f.to.autoscaled() && a.Desired != f.to.Spec && !f.passed(f.state.LastProgress.Add(riseReport))
}

// adoptRise takes a count that the HPA chose while nobody led as news of the load.
func (p *pass) adoptRise() {
	if f := p.flight(); f.scalingUp() != nil && f.to.autoscaled() {
		f.noteCount(f.to.Name, 0)
	}
}
