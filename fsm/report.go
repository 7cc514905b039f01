package fsm

import "time"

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

// WarmUpEnds is when the autoscaler is given back, if only the warm-up of the new pods is left to wait for.
func (s State) WarmUpEnds(obs Observation) time.Time {
	if s.Handover == nil || s.Phase != Transferring && s.Phase != RollingBack {
		return time.Time{}
	}
	return s.flightIn(obs).warmUpEnds()
}

// SettleEnds is when the autoscaler's minimum is given back, if only that is left to wait for.
func (s State) SettleEnds(obs Observation) time.Time {
	if s.Handover == nil || s.Phase != Settling || len(obs.Autoscalers) == 0 {
		return time.Time{}
	}
	return s.flightIn(obs).floorEnds()
}

// FollowsLoad says that a rise in load gets pods, although the autoscalers are paused.
func (s State) FollowsLoad(obs Observation) bool {
	return s.Handover != nil && !obs.Load.At.IsZero() && s.flightIn(obs).followsLoad()
}

func (s State) flightIn(obs Observation) flight {
	p := pass{view: newView(s.clone(), obs, time.Time{})}
	p.seeFreezes()
	return p.flight()
}

// ReviewsRejection says that the rejected slot has another template, and that its ReplicaSet
// has yet to tell whether that is a new release.
func (s State) ReviewsRejection(obs Observation) bool {
	for _, slot := range obs.Slots {
		if r := s.Refused; r != nil && r.Slot == slot.Name {
			return slot.Template != r.Template && !slot.Missing && !slot.Paused && slot.Release.Created.IsZero()
		}
	}
	return false
}
