package handover

import (
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// mustQueue lets pass what cannot wait: a way back, a repair, and what an operator has begun by itself.
func (v *view) mustQueue(due machine.DueHandover, rival *rival) bool {
	to, from := v.pair(due.To)
	repair := rival != nil || from.Spec == 0 || v.obs.Marked()
	return v.obs.NoRoom && !repair && !v.operatorScales() && !v.isWayBack(to)
}

func (v *view) isWayBack(to *slot) bool {
	s, _ := v.requester()
	return s.Verb == record.VerbRollback || to.Template != "" && to.Template == v.state.ServedTemplates[to.index]
}

// rests says that no handover is in flight, and that none is in trouble.
func rests(p machine.Phase) bool { return p == machine.Steady || p == machine.Queued }
