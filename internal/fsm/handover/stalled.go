package handover

import (
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/steps"
)

const (
	longestBackoff = time.Hour

	causeCleared = "the cause has cleared"
)

func (v *view) stalledBy(reasons ...machine.Reason) bool { return v.state.StalledBy(reasons...) }

// whileStalled lets a handover go on when its cause may have cleared.
func (f flight) whileStalled() machine.Event {
	switch {
	case f.Standstill == nil && f.drainCanGoOn():
		return machine.Event{Name: evDrainOn, Cause: causeCleared}
	case f.Standstill == nil:
	case f.stalledByReverts():
		return f.retryIfDue()
	case f.obs.ReadError != "":
		// Nothing could move.
	case f.stalledBy(machine.CheckFailed, machine.CheckInconclusive):
		if run := f.steps(); !run.HasCheck() || run.LatestCheck().Verdict == steps.Passed {
			return f.try("the check has recovered")
		}
	case f.state.Stall.Blocked:
		if blocker := f.blocker(); blocker != nil {
			return machine.BlockedBy(*blocker)
		}
		return f.try(causeCleared)
	case (f.progressed || f.podsRecovered()) && !f.newPodsCrash():
		return f.try(causeCleared)
	case !f.waitsOnPods():
		return f.retryIfDue()
	default:
		// The cause may be known only now, or have changed.
		if stall := f.podsStall(); f.stalledBy(stall.Reason) && stall.Cause != "" && stall.Cause != f.state.Stall.Cause {
			return machine.StallOf(stall)
		}
	}
	return machine.Event{}
}

func (f flight) drainCanGoOn() bool {
	switch f.state.Stall.Reason {
	case machine.WriteFailed:
		return f.progressed || f.obs.WriteError == ""
	case machine.ReadFailed:
		return f.progressed || f.obs.ReadError == ""
	case machine.PodsNotReady:
		return f.FailingSince.IsZero()
	case machine.PodsTerminating:
		return f.progressed || f.from.Terminating == 0
	}
	return f.progressed
}

func (f flight) podsRecovered() bool {
	ended := f.stalledBy(machine.PodsTerminating) && f.to.Terminating+f.from.Terminating == 0
	return ended || f.stalledBy(machine.PodsNotReady) && f.to.pods.UpdatedAvailable() >= f.Plan.N
}

// waitsOnPods says that pods will show when the cause clears, so that no try is needed.
func (f flight) waitsOnPods() bool {
	return f.stalledBy(machine.PodsTerminating) || f.stalledBy(machine.PodsNotReady, machine.PodsRefused) && (!f.to.complete() || f.newPodsCrash())
}

func (f flight) retryIfDue() machine.Event {
	if !f.passed(f.nextRetry()) {
		return machine.Event{}
	}
	ev := f.try("trying again")
	ev.Retry = true
	return ev
}

// nextRetry backs off. It begins short where nothing but a try shows that the cause has cleared.
func (f flight) nextRetry() time.Time {
	first := f.obs.Settings.ProgressDeadline
	switch {
	case f.state.Stall == nil:
		return time.Time{}
	case f.stalledByReverts():
		first = revertBackoff
	case f.stalledBy(machine.WriteFailed, machine.ReadFailed):
		first = min(first, revertBackoff)
	}
	return f.state.Stall.Since.Add(max(first, min(min(first, longestBackoff)<<min(f.Retries, 12), longestBackoff)))
}

// countRetry also forgets the reverts, so that the new try may repeat its writes.
func (p *pass) countRetry() {
	if p.state.Handover.Retries++; p.stalledByReverts() {
		p.state.Reverts = machine.Tries{}
	}
}

// enterStall reports a stall, and brings a handover in flight to a safe place.
func (p *pass) enterStall(stall machine.Stall) {
	if stall.Since = p.now; p.stalledBy(stall.Reason) {
		stall.Since = p.state.Stall.Since
	}
	if !p.stalledBy(stall.Reason) || p.state.Stall.Cause != stall.Cause {
		p.warn("HandoverStalled", fmt.Sprintf("%s: %s. Next: %s", stall.Reason, stall.Message, stall.Next))
	}
	if p.state.Stall = &stall; p.inFlight() {
		p.noteStall(&stall)
		p.state.Handover.SoakBegan = time.Time{}
	}
	switch {
	case !p.inFlight(), p.flight().keepsDraining():
	case p.flight().mustRollBack():
		p.rollBack()
	default:
		p.standStill()
	}
}

// keepsDraining says that the new slot is full and autoscaled, so that slow pods or a
// failing request are no reason to move anything back.
func (f flight) keepsDraining() bool {
	if !f.Filled || f.to.Spec == 0 && f.from.Spec > 0 {
		return false
	}
	if f.stalledBy(machine.PodsNotReady) {
		// With the old slot empty there is no healthy slot to fall back on.
		return f.failsLate() && !f.mayRollBackLate()
	}
	return f.stalledBy(machine.PodsTerminating) || f.stalledBy(machine.WriteFailed, machine.ReadFailed) && f.resumed()
}
