package fsm

// shrunk is the fewest replicas that the old slot may have now.
func (l limits) shrunk(from, to Slot, drainStep int32) int32 {
	var count int32
	if need := l.keep - to.proven(); need > 0 {
		count = need + from.mayOutlastAvailable()
	}
	if drainStep > 0 {
		count = max(count, from.Spec-max(0, drainStep-from.leaving()))
	}
	return count
}

// mayOutlastAvailable counts unavailable pods that a scale-down might keep in
// place of available ones. A ReplicaSet drops unready pods first, but ranks
// ready ones by other things than availability, and a Deployment in a rolling
// update shrinks its ReplicaSets in proportion.
func (s Slot) mayOutlastAvailable() int32 {
	switch {
	case s.Ready == 0:
		return 0
	case s.ownSurge() > 0 && s.Ready == s.Available:
		// Whatever its count, it keeps at least one pod more.
		return max(0, max(s.Spec, s.Replicas)-s.serving()-1)
	case s.updating():
		return max(s.Spec, s.Replicas) - s.serving()
	case !s.Observed:
		return s.Replicas - s.Available
	default:
		return max(0, s.Ready-s.Available)
	}
}

// grown is the most replicas that the new slot may have now.
func (l limits) grown(to, from Slot) int32 {
	count := min(l.n, l.ceiling-from.footprint()-to.leaving())
	// An old slot that is stuck in its own update may lose several good pods to one
	// step. Capacity comes first, so the new slot gets ahead by as many.
	stuck := from.updating() && from.Observed && from.Ready == from.Available && from.Available < from.Replicas && from.leaving()+to.leaving() == 0
	if stuck && to.proven() >= max(count, to.Spec) && l.shrunk(from, to, 0) >= from.Spec {
		return min(l.n, to.Spec+1)
	}
	return count
}
