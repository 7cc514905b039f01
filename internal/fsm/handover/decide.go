// Package handover moves a workload's replicas from one Deployment to the other.
//
// Any pass can start from any state, so a crash needs no special path.
package handover

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// Decide works out the next step of one workload.
//
// The caller stores Decision.State first. It then tries the actions in order
// until the cluster accepts one, reports that to [machine.State.Did], looks again and
// decides again. An observation that leads to a write must be read from the
// API server, the HPAs before the slots, and not from a cache. Only the counts
// of pods may be cached, unless [Slot.LacksPods] or [machine.Decision.AddsPods].
// For a slot that is [machine.State.MayGetLatePods], it must read [Slot.Lagging] and then the pods.
//
// An error is a bug in this package; the caller must then write nothing.
func Decide(state machine.State, obs Observation, now time.Time) (machine.Decision, error) {
	p := newPass(state, obs, now)
	if stall := p.foreignRecord(); stall != nil {
		p.standAside(*stall)
		return p.decision()
	}
	p.recoverRecord()
	p.reviewRejection()
	p.announceStatements()
	if p.mustRestore() {
		p.restore()
	} else {
		p.chooseDirection()
		p.takeEvents()
		p.planWrites()
		p.stopRepeatingWrites()
		p.stallIfStuck()
		p.refreshStall()
		p.nudgeOperator()
	}
	// These go first: a rejection has to be in the cluster before its record is gone.
	p.out.Actions = append(p.rejectionWrites(), p.out.Actions...)
	return p.decision()
}
