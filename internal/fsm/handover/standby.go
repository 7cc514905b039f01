package handover

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// Follow is what a standby keeps of a workload: enough to notice a release
// that lands while nobody leads.
func Follow(state machine.State, obs Observation, now time.Time) machine.State {
	if state.Handover != nil {
		// After kill -9 a copy stands by until its own old Lease expires. Its
		// store has the timers, and is kept while the cluster agrees with it.
		if clusterAgrees(state, obs, now) {
			return state
		}
		state = machine.State{}
	}
	if obs.Marked() {
		return machine.State{}
	}
	decision, err := Decide(state, obs, now)
	if err != nil || len(decision.Actions) > 0 || decision.State.Handover != nil {
		return state
	}
	return decision.State
}

func clusterAgrees(state machine.State, obs Observation, now time.Time) bool {
	decision, err := Decide(state, obs, now)
	stored, next := state.Handover, decision.State.Handover
	if err != nil || next == nil {
		return false
	}
	return next.Plan.Started.Equal(stored.Plan.Started) || !stored.Recorded && !obs.Marked()
}
