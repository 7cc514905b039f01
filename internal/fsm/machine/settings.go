package machine

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/replicas"
	"github.com/handover-dev/handover/internal/fsm/steps"
)

const (
	// ShortestDeadline is also the shortest back-off.
	ShortestDeadline = time.Second
	// DenialPatience lets a right that was just granted reach every API server.
	DenialPatience = 10 * time.Second
)

// Settings tune one workload's handovers. The caller fills in the defaults.
type Settings struct {
	MaxSurge, MaxUnavailable Amount
	// DrainStep is the most old pods terminating at once; zero is no limit.
	DrainStep        int32
	ProgressDeadline time.Duration
	// DrainDeadline replaces ProgressDeadline while an old pod terminates, if
	// it is the longer one.
	DrainDeadline time.Duration
	// Patience, unless zero, replaces ProgressDeadline while the new slot's [Trouble] is hard.
	Patience time.Duration
	// Settle is how long the floor outlasts the old slot. Nil means the HPA's
	// scale-down window.
	Settle *time.Duration
	// RollBackOnStall empties the new slot when the handover stalls.
	RollBackOnStall bool
	// Probation is the least time for which that holds after the old slot is empty.
	Probation time.Duration
	// FollowLoad raises N with real load while an HPA is frozen.
	FollowLoad bool
	// WarmUp is the longest that a pod's metrics mislead after it turns ready.
	WarmUp time.Duration
	// WarmUpUnasked says that nobody has set it. A handover then waits for it only while the load can be measured.
	WarmUpUnasked bool
	Steps         []steps.Step
	// StepsMark changes with the steps that the workload's own users have added. They are then
	// taken from the first again, so that no edit can skip one.
	StepsMark string
	// ServiceDelay is how long the old slot outlasts the switch of its Service.
	ServiceDelay time.Duration
}

// Amount is a number of pods or a percentage of N.
type Amount struct {
	Value   int32
	Percent bool
}

// Of resolves the amount. The bound keeps sums of counts from overflowing.
func (a Amount) Of(n int32, round func(float64) float64) int32 {
	value := float64(a.Value)
	if a.Percent {
		value = round(value * float64(n) / 100)
	}
	return int32(min(value, replicas.Most))
}
