package fsm

// LeastAvailable is how many available pods the two slots should have between
// them now: N less maxUnavailable, or less where a live autoscaler has found
// that the load needs less. It is zero outside a handover.
func (s State) LeastAvailable(obs Observation) int32 {
	h := s.Handover
	if h == nil {
		return 0
	}
	least := obs.Settings.bounds(h.Plan.N).Keep
	var autoscaled string
	switch {
	case len(obs.Autoscalers) == 0 || !s.PausedSince.IsZero():
	case h.Park != nil:
		autoscaled = h.Park.Side
	case h.Filled:
		autoscaled = h.Plan.To
	}
	for _, slot := range obs.Slots {
		// An autoscaler does not wake a slot at zero, so zero is no word on the load.
		if slot.Name == autoscaled && slot.Spec > 0 {
			least = min(least, slot.Spec)
		}
	}
	return least
}

// Retrying says that a stalled handover is being tried again, and has not yet
// got further than before.
func (s State) Retrying() bool {
	h := s.Handover
	if h == nil || h.Retries == 0 || s.Stall != nil {
		return false
	}
	return h.Park == nil && h.Gate == nil && !h.Filled
}
