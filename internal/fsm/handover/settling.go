package handover

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// whileSettling waits out the settle time, and then for the last writes.
func (f flight) whileSettling() machine.Event {
	switch {
	case f.from.Spec > 0:
		return machine.Event{Name: evRevived, Cause: f.from.Name + " has replicas again"}
	case f.floor() > 0, !f.passed(f.probationEnds()), !f.FailingSince.IsZero():
		return machine.Event{}
	case !f.Finishing:
		return machine.Event{Name: evSettled}
	case len(f.finishingWrites())+len(f.rejectionWrites()) == 0:
		return machine.Event{Name: evFinished, Cause: "the handover is over"}
	}
	return machine.Event{}
}

// floor is the minimum to hold under the new slot. A long pause erases the
// HPA's memory of the load, and it would scale down at once without one.
func (f flight) floor() int32 {
	if f.Finishing || !f.ZeroAt.IsZero() && f.passed(f.floorEnds()) {
		return 0
	}
	return f.Plan.N
}

func (f flight) floorEnds() time.Time {
	// A floor would undo a count that is set by hand during a pause.
	if a := f.autoscalerFor(f.to); f.Plan.NoSettle || a != nil && a.PausedByHand(f.now).Down {
		return f.ZeroAt
	}
	return f.ZeroAt.Add(f.settleTime(f.to))
}

func (v *view) settleTime(s *slot) time.Duration {
	switch a := v.autoscalerFor(s); {
	case a == nil:
		return 0
	case v.obs.Settings.Settle != nil:
		return *v.obs.Settings.Settle
	default:
		return a.Window
	}
}

// finishingWrites give the autoscalers back, and only then remove the records.
func (f flight) finishingWrites() []machine.Action {
	if actions := f.giveBack(f.Plan.To); len(actions) > 0 || len(f.rejectionWrites()) > 0 {
		return actions
	}
	if f.Plan.Outcome == record.Aborted && f.obs.Named == f.Plan.From && f.obs.Hold == "" {
		return []machine.Action{machine.SetAnnotation(f.obs.RequestsOn(), keys.Hold, HoldByAbort)}
	}
	// The history is no reason to go on once the records are gone.
	actions := f.disown(f.Plan.To)
	if len(actions) == 0 {
		return nil
	}
	return append(f.historyWrites(), actions...)
}
