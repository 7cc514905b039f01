package handover

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// features has one line for each thing that narrows a handover.
var features = []feature{
	stepping,
	serviceSwitch,
	drainPacing,
	quota,
	scalingOperator,
	warmUp,
	crashGuard,
	probation,
	freezing,
}

// feature is a set of questions. Any of them may be nil.
type feature struct {
	// limit narrows what the counts may be set to in this pass.
	limit func(f flight, l limits) limits
	// place changes where an autoscaler belongs while the replicas move.
	place func(f flight, a *scaler, want placement) placement
	// obstacle says why no replicas can move to a slot at all.
	obstacle func(v *view, to *slot) *machine.Stall
	// alarms are the moments at which its answers change by time alone.
	alarms func(f flight) []time.Time
}

// limits bound the counts of one pass. A feature only ever makes them tighter.
type limits struct {
	// newAtMost is how far the new slot may grow.
	newAtMost int32
	// newShare is its part of N for now.
	newShare int32
	// oldAtLeast is where the old slot is heading. A step has been reached when it is there.
	oldAtLeast int32
	// oldForNow holds it above that for a time, and leaves the step unreached.
	oldForNow int32
	// resumeAt is how long the autoscaler stays paused though the new slot is full.
	resumeAt time.Time
}

// limits begins with Capacity and Surge, and lets each feature narrow them.
func (f flight) limits() limits {
	bounds := f.bounds()
	l := limits{newAtMost: bounds.Grow(f.to.pods, f.from.pods), newShare: f.Plan.N, oldAtLeast: bounds.Shrink(f.from.pods, f.to.pods)}
	// The old slot stays whole while an autoscaler could undo the write, or has yet to take over.
	if !f.PauseProven || f.Filled && !f.resumed() {
		l.oldAtLeast = max(l.oldAtLeast, f.from.Spec)
	}
	for _, feature := range features {
		if feature.limit != nil {
			l = feature.limit(f, l)
		}
	}
	return l
}

func (l limits) newCount() int32 { return min(l.newAtMost, l.newShare) }

func (l limits) oldCount() int32 { return max(l.oldAtLeast, l.oldForNow) }
