package handover

// refill is a slot, and the count that it needs for Capacity.
type refill struct {
	slot  *slot
	count int32
}

// refillWhileMoving makes up for pods that someone took away or that stopped being
// ready, on the slot whose version is known to work.
func (f flight) refillWhileMoving() refill {
	keep := f.bounds().MinAvailable
	switch {
	case f.hasAllTraffic(f.from) && !f.from.Missing:
		return refill{f.from, keep}
	case f.Filled, f.refillsNewSlot():
		return refill{f.to, keep - f.sharingLoad(f.from)}
	}
	return refill{f.from, keep - f.to.pods.TakingLoad() - f.Added}
}

func (f flight) refillsNewSlot() bool {
	return f.trustsNewSlot() || f.from.Missing || f.hasAllTraffic(f.to)
}

// trustsNewSlot says that the new slot's version is the one that is known to work, if either is.
func (f flight) trustsNewSlot() bool { return goesBack(f.Plan) || f.BeganEmpty && f.from.Spec == 0 }

// refill reports whether it takes a write.
func (p *pass) refill(r refill) bool {
	want, other, ceiling := p.allowedOn(r.slot, r.count), p.twin(r.slot), p.flight().bounds().MaxPods
	if want <= r.slot.Spec || r.slot.Missing {
		return false
	}
	// Pods that are not ready give way. Where removing them is not safe, or
	// not lasting, capacity comes before surge.
	if room := ceiling - want; other.Spec > room && !other.pods.Updating() && !p.operatorScales() {
		p.scale(other, room)
		want = ceiling - other.Spec
	}
	if want > r.slot.Spec {
		p.scale(r.slot, want)
	}
	return true
}
