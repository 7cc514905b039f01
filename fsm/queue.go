package fsm

// mustQueue lets pass what cannot wait: a way back, a repair, and what an operator has begun by itself.
func (v *view) mustQueue(wish Wish, rival *rival) bool {
	to, from := v.pair(wish.To)
	repair := rival != nil || from.Spec == 0 || v.obs.Marked()
	return v.obs.NoRoom && !repair && !v.operatorScales() && !v.isWayBack(to)
}

func (v *view) isWayBack(to *slot) bool {
	s, _ := v.requester()
	return s.Verb == VerbRollback || to.Template != "" && to.Template == v.state.Served[to.index]
}

// rests says that no handover is in flight, and that none is in trouble.
func rests(p Phase) bool { return p == Steady || p == Queued }
