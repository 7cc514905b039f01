package handover

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// standStill picks the healthy slot of a handover that stops, which gets the autoscaler back. The choice
// stays unless that slot loses all its pods, or only stood in for the old slot.
func (p *pass) standStill() {
	f := p.flight()
	var side *slot
	switch {
	case f.Standstill == nil:
		side = f.healthySlot()
	case f.healthySlotIsLost(), f.oldSlotIsBack():
		_, side = f.standstillSlots()
	default:
		return
	}
	f.Standstill, f.Filled, f.PauseProven = &machine.Standstill{HealthySlot: side.Name, Since: p.now}, false, false
	f.FailingSince = time.Time{}
	f.SharedWith, f.SharedLoad = side.Name, max(0, min(f.sharingLoad(f.twin(side)), f.Plan.N-side.Spec))
}

func (f flight) standstillSlots() (side, other *slot) { return f.pair(f.Standstill.HealthySlot) }

func (f flight) standsStillOn(s *slot) bool {
	return f.Standstill != nil && f.Standstill.HealthySlot == s.Name
}

func (f flight) healthySlotIsLost() bool {
	side, other := f.standstillSlots()
	switch {
	case other.Missing:
		return false
	case side.Missing, f.hasAllTraffic(other):
		return true
	}
	emptied := side.Spec == 0 && other.Spec > 0 && !f.scalesHealthySlot()
	crashed := side.crashes() && side.Available == 0 && other.pods.Serving() > 0 && !other.crashes() && !f.isRejected(other.Name)
	return (emptied || crashed) && !f.hasAllTraffic(side)
}

// oldSlotIsBack says that the new slot need not stand in any longer, which would take it past its step.
func (f flight) oldSlotIsBack() bool {
	return f.steps().Pending() && f.standsStillOn(f.to) && f.from.pods.Serving() > 0 && f.healthySlot() == f.from
}

// healthySlot prefers the slot whose version is known to work.
func (f flight) healthySlot() *slot {
	known, other := f.from, f.to
	if f.trustsNewSlot() {
		known, other = f.to, f.from
	}
	switch {
	case other.Missing:
		return known
	case known.Missing:
		return other
	case f.serviceOnlyOn(f.from) != "", f.hasAllTraffic(f.from):
		return f.from
	case f.hasAllTraffic(f.to), f.to.pods.UpdatedAvailable() >= f.Plan.N && f.Plan.N > 0 && !f.newPodsCrash():
		return f.to
	case f.Filled && f.to.pods.Serving() >= max(1, f.from.pods.Serving()):
		return f.to
	case min(known.Available, known.pods.TakingLoad()) == 0 && other.pods.Serving() > 0 && !f.newPodsCrash():
		return other
	}
	return known
}

// scalesHealthySlot says that its count is still ours to set. Once its autoscaler is
// live and has had time to learn the load, the count is the autoscaler's.
func (f flight) scalesHealthySlot() bool {
	side, _ := f.standstillSlots()
	switch a := f.autoscalerFor(side); {
	case f.tooManyReverts() && side.Writer != "" && side.Spec < f.LastCounts[side.Name]:
		return false
	case a == nil, a.paused(), side.Spec == 0 && f.hasAllTraffic(side):
		return true
	default:
		return !f.stalledByReverts() && (a.Target != side.Name || !f.passed(f.standstillFloorEnds()))
	}
}

func (f flight) standstillFloorEnds() time.Time {
	side, _ := f.standstillSlots()
	return f.Standstill.Since.Add(f.settleTime(side))
}

// planStandstill scales the healthy slot up until the two have N, and gives autoscaling back there.
func (p *pass) planStandstill() {
	p.standStill()
	f := p.flight()
	side, other := f.standstillSlots()
	lacking := f.Plan.N - f.sharingLoad(other)
	// These are never lowered, so that they do not follow each pod of the other slot.
	if !p.passed(f.standstillFloorEnds()) {
		if f.Standstill.Floor = max(f.Standstill.Floor, lacking); f.serviceOnlyOn(side) != "" {
			f.Standstill.Floor = max(f.Standstill.Floor, f.bounds().MaxPods-other.Spec)
		}
	}
	if f.operatorMirrors() {
		f.Standstill.OtherCount = max(f.Standstill.OtherCount, other.Spec)
	}
	if other.Spec == 0 && len(p.autoscalers) > 1 {
		// Its own autoscaler is let go, so whoever fills it again undoes that.
		f.NoteCount(other.Name, 0)
	}
	if f.scalesHealthySlot() && f.Recorded {
		p.refill(refill{side, lacking})
	} else if !p.tooManyReverts() {
		f.NoteCount(side.Name, side.Spec)
	}
	p.placeAutoscalers(f.placeAtStandstill)
}

// operatorMirrors says that the operator would raise the healthy slot to the other's
// count after each scale-down.
func (f flight) operatorMirrors() bool {
	side, _ := f.standstillSlots()
	a := f.autoscalerFor(side)
	return f.operatorScales() && side.Name == f.obs.Named && a != nil && f.mayRaiseFloor(a)
}

func (f flight) mayRaiseFloor(a *scaler) bool {
	return !f.stalledByReverts() && f.unfitAutoscalers() == nil && (a.paused() || !f.tooManyReverts())
}

func (f flight) placeAtStandstill(a *scaler) placement {
	side, other := f.standstillSlots()
	fit, serves := f.unfitAutoscalers() == nil, f.serves(a, side.Name)
	own := placement{slot: f.original(a).Target}
	switch {
	case f.stalledBy(machine.ServiceReverted) && serves && fit:
		// That fight is not over the HPA, which belongs where the traffic is.
		return placement{slot: side.Name}
	case !a.paused() && !f.mayRaiseFloor(a):
		return placement{slot: a.Target, asIs: !f.altered(a) && (a.heldByLowerRank() || !a.PausedByHand(f.now).Any())}
	case !fit:
		return own
	case !serves:
		// The other slot's own HPA would chase load that its pods may not serve.
		sideStaysEmpty := side.Spec == 0 && !f.scalesHealthySlot()
		if other.Spec == 0 || sideStaysEmpty || f.autoscalerFor(side) == nil {
			return own
		}
		return paused
	case f.stalledByReverts():
		return placement{slot: side.Name}
	}
	want := placement{slot: side.Name}
	if !a.WholeLoad && f.SharedWith == side.Name {
		want.beside = f.SharedLoad
	}
	if !f.passed(f.standstillFloorEnds()) {
		want.floor = min(f.Standstill.Floor, f.Plan.N)
	}
	if f.operatorMirrors() {
		want.floor = max(want.floor, f.Standstill.OtherCount)
	}
	want.keepBehavior = f.remembersFreeze(a, want)
	return want
}
