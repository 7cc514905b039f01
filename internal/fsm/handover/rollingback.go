package handover

import (
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// whileRollingBack is Pausing and Transferring in one, with no steps.
func (f flight) whileRollingBack() machine.Event { return f.filledIfFull() }

// mustRollBack says that a stall shows the release to be bad, and that the settings then want it undone.
func (f flight) mustRollBack() bool {
	switch {
	case !f.rollsBackOnStall():
		return false
	case f.stalledBy(machine.PodsNotReady) && f.failsLate():
		return f.mayRollBackLate()
	case f.stalledBy(machine.PodsNotReady) && f.to.crashes() && f.from.Template == f.Plan.Fallback:
		// Pods that are up between two crashes do not make theirs the healthy side.
		return true
	case f.stalledBy(machine.PodsNotReady, machine.PodsRefused):
		return f.healthySlot() == f.from || f.obs.Traffic != nil && f.from.Spec > 0
	}
	return f.stalledBy(machine.CheckFailed, machine.PodsUnsteady)
}

func (f flight) rollsBackOnStall() bool {
	return f.obs.Settings.RollBackOnStall && !goesBack(f.Plan) && !f.operatorScales() && !f.from.Missing && !f.isRejected(f.from.Name)
}

func (p *pass) rollBack() {
	p.reject(p.flight().to)
	p.turn(record.RolledBack, "rolling back after "+string(p.state.Stall.Reason))
	p.markProgress()
	p.advance()
}
