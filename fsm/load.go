package fsm

import "slices"

// followLoad raises N by what a live HPA has added, a sync that outlived the
// pause included.
func (p *pass) followLoad() {
	h := p.state.Handover
	_, from := p.pair(h.Plan.To)
	n := h.Plan.N
	for _, a := range p.obs.Autoscalers {
		silenced := a.paused() && (h.Quiet || h.Park != nil && a.SawTarget)
		if moved := h.Filled && from.Spec == 0; !silenced && !moved {
			n = max(n, p.loadOf(a, n))
		}
	}
	if n = p.withinMaximum(p.uncapped(n)); n != h.Plan.N {
		h.Plan.N = n
		h.Plan.Revision++
	}
}

// loadOf is how many pods both slots need together, going by one HPA's slot.
func (p *pass) loadOf(a Autoscaler, n int32) int32 {
	h := p.state.Handover
	slot, twin := p.pair(a.slot())
	count := min(slot.Spec, a.Max)
	if slot.Name == h.CarriedFor {
		h.Carried = min(h.Carried, twin.ready(), max(0, n-h.Left[slot.Name]))
	}
	// A count of our own making is no news about the load.
	if slot.Spec > h.Left[slot.Name] && (!a.paused() || count+h.Carried > n) {
		h.leave(slot.Name, slot.Spec)
		// With a metric per pod, an HPA sees the twin's pods as carrying their share.
		switch {
		case !slot.autoscaled() || a.WholeLoad:
		case p.isFollowing(a):
			h.Beside = twin.serving()
			count = slot.Spec + h.Beside
		case slot.Name == h.CarriedFor && slot.Spec > a.Min:
			// A count that its minimum forces says nothing of the load.
			count += h.Carried
		}
	}
	if p.isFollowing(a) {
		count = max(count, wholeRise(a, slot, min(h.Beside, twin.serving())))
	}
	return count
}

// uncapped sees that a maximum which is lowered and raised again, while no HPA
// can scale down, costs no capacity.
func (p *pass) uncapped(n int32) int32 {
	h := p.state.Handover
	tied := func(a Autoscaler) bool { return a.paused() || p.isFollowing(a) }
	if !slices.ContainsFunc(p.obs.Autoscalers, tied) || h.Filled || p.obs.Adopt && h.Uncapped == 0 {
		h.Uncapped = 0
	} else if n = max(n, h.Uncapped); n > p.withinMaximum(n) {
		h.Uncapped = n
	}
	return n
}
