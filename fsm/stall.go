package fsm

import (
	"fmt"
	"time"
)

// Reason says why a handover is stalled.
type Reason string

// The reasons. Their names appear in metrics.
const (
	PodsNotReady         Reason = "PodsNotReady"
	PodsUnsteady         Reason = "PodsUnsteady"
	PodsRefused          Reason = "PodsRefused"
	PodsTerminating      Reason = "PodsTerminating"
	PauseUnconfirmed     Reason = "PauseUnconfirmed"
	PauseReverted        Reason = "PauseReverted"
	ReplicasReverted     Reason = "ReplicasReverted"
	ServiceReverted      Reason = "ServiceReverted"
	ServiceUnfit         Reason = "ServiceUnfit"
	CheckFailed          Reason = "CheckFailed"
	CheckInconclusive    Reason = "CheckInconclusive"
	AutoscalerPinned     Reason = "AutoscalerPinned"
	AutoscalerTooOld     Reason = "AutoscalerTooOld"
	OverlappingSelectors Reason = "OverlappingSelectors"
	WriteFailed          Reason = "WriteFailed"
	ReadFailed           Reason = "ReadFailed"
	AmbiguousActive      Reason = "AmbiguousActive"
	RolledBackReason     Reason = "RolledBack"
	ServiceOnOldSlot     Reason = "ServiceOnOldSlot"
	SlotMissing          Reason = "SlotMissing"
	SlotPaused           Reason = "SlotPaused"
	MaximumTooLow        Reason = "MaximumTooLow"
	DuplicateAutoscalers Reason = "DuplicateAutoscalers"
	AutoscalerOwned      Reason = "AutoscalerOwned"
	InvalidSettings      Reason = "InvalidSettings"
	OtherCoordinator     Reason = "OtherCoordinator"
	NewerRecord          Reason = "NewerRecord"
)

// Stall is why a handover does not go on, and what to do about it.
type Stall struct {
	Reason  Reason    `json:"reason"`
	Message string    `json:"message"`
	Next    string    `json:"next"`
	Since   time.Time `json:"since"`
	// Blocked says that the stall ends as soon as its cause is gone.
	Blocked bool `json:"blocked,omitempty"`
}

const (
	longestBackoff = time.Hour
	// shortestDeadline is also the shortest back-off.
	shortestDeadline = time.Second
)

// report enters the phase Stalled, or updates the reason.
func (p *pass) report(stall Stall) {
	s := &p.state
	stall.Since = p.now
	if s.Stall != nil && s.Stall.Reason == stall.Reason {
		stall.Since = s.Stall.Since
	} else {
		p.warn("HandoverStalled", fmt.Sprintf("%s: %s. Next: %s", stall.Reason, stall.Message, stall.Next))
	}
	s.Stall = &stall
	if s.Phase != Stalled {
		p.fire(evStall, fmt.Sprintf("%s: %s", stall.Reason, stall.Message))
	}
}

func (p *pass) stallAtRest(stall Stall) {
	stall.Blocked = true
	p.report(stall)
}

// stall stops a handover in flight.
func (p *pass) stall(stall Stall) {
	h := p.state.Handover
	p.report(stall)
	// With the new slot full and autoscaled, slow pods or a failing write are
	// no reason to move anything: keep trying.
	to, from := p.pair(h.Plan.To)
	if h.Filled && (to.Spec > 0 || from.Spec == 0) && (stall.Reason == PodsTerminating || (stall.Reason == WriteFailed || stall.Reason == ReadFailed) && p.resumed()) {
		return
	}
	failed := stall.Reason == CheckFailed || stall.Reason == PodsUnsteady || (stall.Reason == PodsNotReady || stall.Reason == PodsRefused) && (p.healthySide() == from.Name || p.obs.Traffic != nil)
	if p.obs.Settings.RollBackOnStall && failed && !h.Plan.back() && !p.operatorScales() && !from.Missing {
		p.reject(h.Plan.To)
		p.turn(RolledBack, fmt.Sprintf("rolling back after %s", stall.Reason))
		p.markProgress()
		p.advance()
		return
	}
	p.park()
}

// reconsider lets a stalled handover go on when its cause may have cleared.
func (p *pass) reconsider(progressed bool) {
	s, h := &p.state, p.state.Handover
	to, from := p.pair(h.Plan.To)
	switch {
	case h.Park == nil:
		if progressed || s.Stall.Reason == WriteFailed && p.obs.WriteError == "" || s.Stall.Reason == ReadFailed && p.obs.ReadError == "" || s.Stall.Reason == PodsTerminating && from.Terminating == 0 {
			s.Stall, s.LastProgress = nil, p.now
			p.fire(evDrainOn, "the cause has cleared")
		}
	case p.fighting():
		if p.passed(s.Stall.Since.Add(p.backoff(fightTruce))) {
			s.Fight = Fight{}
			p.retry()
		}
	case p.obs.ReadError != "":
		// Nothing could move.
	case s.Stall.Reason == CheckFailed, s.Stall.Reason == CheckInconclusive:
		if p.checkRecovered() {
			p.attempt("the check has recovered")
		}
	case s.Stall.Blocked:
		if blocker := p.blocker(); blocker != nil {
			p.report(*blocker)
		} else {
			p.attempt("the cause has cleared")
		}
	case progressed,
		s.Stall.Reason == PodsTerminating && to.Terminating+from.Terminating == 0,
		s.Stall.Reason == PodsNotReady && to.proven() >= h.Plan.N:
		p.attempt("the cause has cleared")
	case p.waitsOnPods(to):
		// Those pods show when the cause clears, with autoscaling live meanwhile.
	case p.passed(s.Stall.Since.Add(p.backoff(p.firstRetry()))):
		p.retry()
	}
}

// firstRetry is short where nothing shows that the cause has cleared but a try.
func (p *pass) firstRetry() time.Duration {
	if reason := p.state.Stall.Reason; reason == WriteFailed || reason == ReadFailed {
		return min(p.obs.Settings.ProgressDeadline, fightTruce)
	}
	return p.obs.Settings.ProgressDeadline
}

func (p *pass) waitsOnPods(to Slot) bool {
	switch p.state.Stall.Reason {
	case PodsNotReady, PodsRefused:
		return to.proven() < to.Spec
	case PodsTerminating:
		return true
	default:
		return false
	}
}

func (p *pass) retry() {
	p.state.Handover.Retries++
	p.attempt("trying again")
}

func (p *pass) backoff(first time.Duration) time.Duration {
	return max(first, min(min(first, longestBackoff)<<min(p.state.Handover.Retries, 12), longestBackoff))
}
