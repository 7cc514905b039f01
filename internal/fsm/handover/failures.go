package handover

import (
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// A release can still fail once the new slot is full. Until the handover is over that is a
// stall like any other, and with RollBackOnStall the replicas go back.

// probation keeps the alarms of a late failure.
var probation = feature{alarms: func(f flight) []time.Time {
	if !f.mayFailLate() {
		return nil
	}
	return []time.Time{f.probationEnds(), f.failureDeadline()}
}}

// mayFailLate says that a release has filled the new slot, and that the version before it is known to work.
func (f flight) mayFailLate() bool {
	return f.Filled && !f.Finishing && !goesBack(f.Plan) && f.Plan.Fallback != ""
}

// mayRollBackLate says that a failure would take the replicas back, to the very template that they left.
func (f flight) mayRollBackLate() bool {
	return f.mayFailLate() && f.rollsBackOnStall() && f.from.Template == f.Plan.Fallback
}

// crashes says that containers keep ending, whether or not they are ready in between.
func (s *slot) crashes() bool {
	return s.Trouble.Cause == "CrashLoop" || s.Trouble.Cause == "OutOfMemory"
}

// trackLateFailure keeps FailingSince and RestartedAt. An update in place of the new slot is another release, and not ours to judge.
func (p *pass) trackLateFailure() {
	f := p.flight()
	if !f.mayFailLate() {
		f.FailingSince, f.RestartedAt = time.Time{}, time.Time{}
		return
	}
	if f.to.Observed {
		mostlyDown := 2*f.to.Available < min(f.Plan.N, f.to.Spec)
		f.FailingSince = machine.Since(f.FailingSince, !f.to.pods.Updating() && (f.to.crashes() || mostlyDown), p.now)
	}
	if at := f.to.Restart.At; at.After(f.RestartedAt) && p.passed(at) && at.Before(f.ZeroAt.Add(f.probationTime())) {
		f.RestartedAt = at
	}
}

// probationTime stands in for the warm-up where there is no autoscaler to wait for that.
func (f flight) probationTime() time.Duration {
	if len(f.autoscalers) == 0 && !f.obs.Settings.WarmUpUnasked {
		return max(f.obs.Settings.Probation, f.obs.Settings.WarmUp)
	}
	return f.obs.Settings.Probation
}

// probationEnds is the earliest end of a handover that may yet be rolled back, however short its settle time.
func (f flight) probationEnds() time.Time {
	if !f.mayRollBackLate() {
		return time.Time{}
	}
	return slices.MaxFunc([]time.Time{f.ZeroAt, f.RestartedAt}, time.Time.Compare).Add(f.probationTime())
}

// failureDeadline is when failing pods become a stall. An outage with a crash to explain it waits for nothing.
func (f flight) failureDeadline() time.Time {
	switch settings := f.obs.Settings; {
	case f.FailingSince.IsZero(), f.to.crashes() && f.to.Available == 0:
		return f.FailingSince
	case f.to.Trouble.Hard && settings.Patience != 0:
		return f.FailingSince.Add(settings.Patience)
	default:
		return f.FailingSince.Add(settings.ProgressDeadline)
	}
}

// failsLate says that the pods of the filled slot have failed for long enough. While the old slot
// has replicas and is not to get the rest back, the handover's own deadline deals with that.
func (f flight) failsLate() bool {
	if f.FailingSince.IsZero() || !f.allMoved() && !f.mayRollBackLate() {
		return false
	}
	return f.passed(f.failureDeadline()) || f.stalledBy(machine.PodsNotReady)
}

func (f flight) lateStall() machine.Stall {
	return f.stallOn(f.to, machine.PodsNotReady, fmt.Sprintf("%s got all the replicas, and now has %d of %d pods available", f.to.Name, f.to.Available, f.to.Spec), f.wayBackAdvice())
}

// fallbackFrom is the [record.Plan.Fallback] of a handover that takes the replicas from a slot. What a rollback leaves is none.
func (v *view) fallbackFrom(from *slot) string {
	if asker, _ := v.requester(); from.Spec == 0 || asker.Verb == record.VerbRollback {
		return ""
	}
	return from.Template
}

// crashGuard keeps the old slot while new pods crash. Those are available for a moment each time,
// and the refill that follows would end them, and with them all evidence of the crashes.
var crashGuard = feature{
	limit: func(f flight, l limits) limits {
		if f.newPodsCrash() {
			l.oldForNow = max(l.oldForNow, f.from.Spec)
		}
		return l
	},
	alarms: func(f flight) []time.Time { return []time.Time{f.crashesForgotten()} },
}

func (f flight) newPodsCrash() bool { return !f.Crashes.Since.IsZero() }

func (f flight) crashesForgotten() time.Time { return f.Crashes.EndedAt.Add(f.obs.Settings.Probation) }

func (p *pass) trackCrashes() {
	f := p.flight()
	applies := !f.Filled && !f.trustsNewSlot()
	if !applies || f.Crashes.Template != f.to.Template {
		f.Crashes = machine.Crashes{}
	}
	switch c := &f.Crashes; {
	case applies && f.to.crashes():
		*c = machine.Crashes{Template: f.to.Template, Since: machine.Since(c.Since, true, p.now)}
	case f.newPodsCrash():
		if c.EndedAt = machine.Since(c.EndedAt, true, p.now); p.passed(f.crashesForgotten()) {
			// Pods that have recovered are progress, which also ends a stall.
			if *c = (machine.Crashes{}); f.to.complete() {
				p.progressed, p.state.LastProgress = true, p.now
			}
		}
	}
}
