package handover

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// park gives a handover that stands still a healthy side, which gets the autoscaler
// back. It stays there unless that side loses all its pods, or only stood in for the old slot.
func (p *pass) park() {
	f := p.flight()
	var side *slot
	switch {
	case f.Park == nil:
		side = f.healthySide()
	case f.parkedSideIsLost(), f.oldSlotIsBack():
		_, side = f.parkedSides()
	default:
		return
	}
	f.Park, f.Filled, f.PauseProven = &machine.Park{Side: side.Name, Since: p.now}, false, false
	f.FailingSince = time.Time{}
	f.CarriedFor, f.Carried = side.Name, max(0, min(f.sharingLoad(f.twin(side)), f.Plan.N-side.Spec))
}

func (f flight) parkedSides() (side, other *slot) { return f.pair(f.Park.Side) }

func (f flight) parkedOn(s *slot) bool { return f.Park != nil && f.Park.Side == s.Name }

func (f flight) parkedSideIsLost() bool {
	side, other := f.parkedSides()
	switch {
	case other.Missing:
		return false
	case side.Missing, f.hasAllTraffic(other):
		return true
	}
	emptied := side.Spec == 0 && other.Spec > 0 && !f.refillsParkedSide()
	crashed := side.crashes() && side.Available == 0 && other.pods.Serving() > 0 && !other.crashes() && !f.isRejected(other.Name)
	return (emptied || crashed) && !f.hasAllTraffic(side)
}

// oldSlotIsBack says that the new slot need not stand in any longer, which would take it past its step.
func (f flight) oldSlotIsBack() bool {
	return f.steps().Pending() && f.parkedOn(f.to) && f.from.pods.Serving() > 0 && f.healthySide() == f.from
}

// healthySide prefers the slot whose version is known to work.
func (f flight) healthySide() *slot {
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
	case f.hasAllTraffic(f.to), f.to.pods.Proven() >= f.Plan.N && f.Plan.N > 0 && !f.unsteady():
		return f.to
	case f.Filled && f.to.pods.Serving() >= max(1, f.from.pods.Serving()):
		return f.to
	case min(known.Available, known.pods.TakingLoad()) == 0 && other.pods.Serving() > 0 && !f.unsteady():
		return other
	}
	return known
}

// refillsParkedSide says that its count is still ours to set. Once its autoscaler is
// live and has had time to learn the load, the count is the autoscaler's.
func (f flight) refillsParkedSide() bool {
	side, _ := f.parkedSides()
	switch a := f.autoscalerFor(side); {
	case f.outOfAnswers() && side.Writer != "" && side.Spec < f.Left[side.Name]:
		return false
	case a == nil, a.paused(), side.Spec == 0 && f.hasAllTraffic(side):
		return true
	default:
		return !f.inFight() && (a.Target != side.Name || !f.passed(f.parkedFloorEnds()))
	}
}

func (f flight) parkedFloorEnds() time.Time {
	side, _ := f.parkedSides()
	return f.Park.Since.Add(f.settleTime(side))
}

// planParked refills to N on the healthy side, and gives autoscaling back there.
func (p *pass) planParked() {
	p.park()
	f := p.flight()
	side, other := f.parkedSides()
	lacking := f.Plan.N - f.sharingLoad(other)
	// These are never lowered, so that they do not follow each pod of the other slot.
	if !p.passed(f.parkedFloorEnds()) {
		if f.Park.Floor = max(f.Park.Floor, lacking); f.serviceOnlyOn(side) != "" {
			f.Park.Floor = max(f.Park.Floor, f.bounds().Ceiling-other.Spec)
		}
	}
	if f.operatorMirrors() {
		f.Park.Twin = max(f.Park.Twin, other.Spec)
	}
	if f.refillsParkedSide() && f.Recorded {
		p.refill(refill{side, lacking})
	} else if !p.outOfAnswers() {
		f.NoteCount(side.Name, side.Spec)
	}
	p.placeAutoscalers(f.placeWhileParked)
}

// operatorMirrors says that the operator would raise the parked side to the other's
// count after each scale-down.
func (f flight) operatorMirrors() bool {
	side, _ := f.parkedSides()
	a := f.autoscalerFor(side)
	return f.operatorScales() && side.Name == f.obs.Named && a != nil && f.mayRaiseFloor(a)
}

func (f flight) mayRaiseFloor(a *scaler) bool {
	return !f.inFight() && f.unfitAutoscalers() == nil && (a.paused() || !f.outOfAnswers())
}

func (f flight) placeWhileParked(a *scaler) placement {
	side, other := f.parkedSides()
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
		sideStaysEmpty := side.Spec == 0 && !f.refillsParkedSide()
		if other.Spec == 0 || sideStaysEmpty || f.autoscalerFor(side) == nil {
			return own
		}
		return paused
	case f.inFight():
		return placement{slot: side.Name}
	}
	want := placement{slot: side.Name}
	if !a.WholeLoad && f.CarriedFor == side.Name {
		want.beside = f.Carried
	}
	if !f.passed(f.parkedFloorEnds()) {
		want.floor = min(f.Park.Floor, f.Plan.N)
	}
	if f.operatorMirrors() {
		want.floor = max(want.floor, f.Park.Twin)
	}
	want.forgetting = f.remembersFreeze(a, want)
	return want
}
