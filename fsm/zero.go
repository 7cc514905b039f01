package fsm

// moveSleep lets the active slot be the one that load wakes. An HPA wakes a target
// from zero only if its status says that it scaled that target to zero itself, so
// with an HPA for each slot that condition has to follow a release.
func (p *pass) moveSleep() {
	active, idle := p.pair(p.state.Active)
	next, last := p.autoscalerFor(active.Name), p.autoscalerFor(idle.Name)
	switch {
	case p.state.Active == "" || next == nil || last == nil || next == last || !last.ScaledToZero || idle.Spec > 0:
	case active.Spec == 0 && !next.ScaledToZero:
		p.do(Action{Object: next.Object, ScaledToZero: new(true)})
	default:
		p.do(Action{Object: last.Object, ScaledToZero: new(false)})
	}
}

// wakes says that load would give an empty slot replicas.
func (p *pass) wakes(slot Slot) bool {
	a := p.autoscalerFor(slot.Name)
	return a != nil && a.slot() == slot.Name && (a.ScaledToZero || len(p.obs.Autoscalers) == 1)
}
