package fsm

// park gives a stalled or held handover a healthy side, and keeps it there
// unless that side loses all its pods.
func (p *pass) park() {
	h := p.state.Handover
	if h.Park != nil {
		side, other := p.pair(h.Park.Side)
		lost := side.Missing || p.routedTo(other) || side.Spec == 0 && other.Spec > 0 && !p.refilling(side) && !p.routedTo(side)
		if !lost || other.Missing {
			return
		}
		h.Park = &Park{Side: other.Name, Since: p.now}
	} else {
		h.Park = &Park{Side: p.healthySide(), Since: p.now}
	}
	side, other := p.pair(h.Park.Side)
	h.Filled, h.Quiet = false, false
	h.CarriedFor, h.Carried = side.Name, max(0, min(p.sharing(other).ready(), h.Plan.N-side.Spec))
}

// healthySide prefers the slot whose version is known to work.
func (p *pass) healthySide() string {
	h := p.state.Handover
	to, from := p.pair(h.Plan.To)
	known, other := from, to
	if h.Plan.back() {
		known, other = to, from
	}
	switch {
	case other.Missing:
		return known.Name
	case known.Missing:
		return other.Name
	case p.unserved(to, from) != "", p.routedTo(from):
		return from.Name
	case p.routedTo(to):
		return to.Name
	case to.proven() >= h.Plan.N && h.Plan.N > 0, h.Filled && to.serving() >= from.serving() && to.serving() > 0:
		return to.Name
	case known.serving() == 0 && other.serving() > 0:
		return other.Name
	}
	return known.Name
}

// refilling says that the healthy side's count is still ours to set. Once its
// HPA is live and has had time to learn the load, the count is the HPA's.
func (p *pass) refilling(side Slot) bool {
	if p.exhausted() && side.Writer != "" && side.Spec < p.state.Handover.Left[side.Name] {
		return false
	}
	a := p.autoscalerFor(side.Name)
	return a == nil || a.paused() || side.Spec == 0 && p.routedTo(side) || !p.fighting() && (a.Target != side.Name || p.holdsFloor(side))
}

func (p *pass) holdsFloor(side Slot) bool {
	return !p.passed(p.state.Handover.Park.Since.Add(p.settle(side.Name)))
}

// actParked refills to N on the healthy side, and gives autoscaling back there.
func (p *pass) actParked() {
	h := p.state.Handover
	p.park()
	side, other := p.pair(h.Park.Side)
	other = p.sharing(other)
	limits := p.obs.Settings.limits(h.Plan.N)
	if p.holdsFloor(side) {
		// Never lowered, so that it does not follow each pod of the other slot.
		h.Park.Floor = max(h.Park.Floor, h.Plan.N-other.ready())
		if p.unserved(other, side) != "" {
			h.Park.Floor = max(h.Park.Floor, limits.ceiling-other.Spec)
		}
	}
	if p.refilling(side) && h.Recorded {
		p.refill(limits, h.Plan.N, side, other)
	} else if !p.exhausted() {
		h.leave(side.Name, side.Spec)
	}
	if p.post(p.parkedPosture) {
		p.clearRequest()
	}
	if p.exhausted() {
		p.dropAnswers()
	}
}

func (p *pass) parkedPosture(a Autoscaler) posture {
	h := p.state.Handover
	side, other := p.pair(h.Park.Side)
	original := p.original(a)
	switch {
	case p.fighting() && p.state.Stall.Reason == ServiceReverted && p.serves(a, side.Name) && p.unfitAutoscalers() == nil:
		// That fight is not over the HPA, which belongs where the traffic is.
		return posture{slot: side.Name}
	case !a.paused() && (p.fighting() || p.exhausted() || p.unfitAutoscalers() != nil):
		return posture{slot: a.Target, asIs: !p.altered(a)}
	case p.unfitAutoscalers() != nil:
		return posture{slot: original.Target}
	case !p.serves(a, side.Name):
		// The other slot's own HPA would chase load that its pods may not serve.
		if other.Spec == 0 || side.Spec == 0 && !p.refilling(side) || p.autoscalerFor(side.Name) == nil {
			return posture{slot: original.Target}
		}
		return posture{}
	case p.fighting():
		return posture{slot: side.Name}
	}
	want := posture{slot: side.Name}
	if !a.WholeLoad && h.CarriedFor == side.Name {
		want.beside = h.Carried
	}
	if p.holdsFloor(side) {
		want.floor = min(h.Park.Floor, h.Plan.N)
	}
	// The operator would raise its slot to the other's count after each scale-down.
	if p.operatorScales() && side.Name == p.obs.Named {
		h.Park.Twin = max(h.Park.Twin, other.Spec)
		want.floor = max(want.floor, h.Park.Twin)
	}
	return want
}
