package handover

import "github.com/handover-dev/handover/internal/fsm/machine"

// wakeFromZeroWrites let the active slot be the one that load wakes. An HPA wakes a target
// from zero only if its status says that it scaled that target to zero itself, so
// with an HPA for each slot that condition has to go along with a release.
func (v *view) wakeFromZeroWrites() []machine.Action {
	active, idle := v.pair(v.state.Active)
	next, last := v.autoscalerFor(active), v.autoscalerFor(idle)
	switch {
	case v.state.Active == "", next == nil, last == nil, next == last, !last.ScaledToZero, idle.Spec > 0:
		return nil
	case active.Spec == 0 && !next.ScaledToZero:
		return []machine.Action{{Object: next.Object, ScaledToZero: new(true)}}
	}
	return []machine.Action{{Object: last.Object, ScaledToZero: new(false)}}
}

// wakes says that load would give an empty slot replicas.
func (v *view) wakes(s *slot) bool {
	a := v.autoscalerFor(s)
	return a != nil && a.Slot() == s.Name && (a.ScaledToZero || len(v.autoscalers) == 1)
}
