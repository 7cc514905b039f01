package fsm

import (
	"fmt"
	"time"
)

// Step is a share of N on the new slot, and what must hold before more follows.
type Step struct {
	Percent int32
	Soak    time.Duration
	// CheckEvery is how often the step's query runs; zero is no check.
	CheckEvery time.Duration
	Approval   bool
}

// Gate is a step that has its pods and waits.
type Gate struct {
	Since time.Time `json:"since"`
	// Share stays as it was at the start, so that a rise in load does not restart the soak.
	Share    int32 `json:"share"`
	Approved bool  `json:"approved,omitempty"`
	// Awaits says what is still missing.
	Awaits string `json:"awaits"`
}

// Verdict is the result of a check.
type Verdict string

// The verdicts. Their names appear in metrics.
const (
	Passed       Verdict = "passed"
	Failed       Verdict = "failed"
	Inconclusive Verdict = "inconclusive"
)

// Check is one run of a step's query.
type Check struct {
	// Step counts from 0, and At is when the query was asked for.
	Step    int32
	At      time.Time
	Verdict Verdict
	Detail  string
}

// step returns the step that is not passed yet. A way back has none.
func (p *pass) step() (Step, bool) {
	h := p.state.Handover
	if steps := p.obs.Settings.Steps; !h.Plan.back() && !h.Plan.Ungated && !h.Filled && int(h.Plan.Step) < len(steps) {
		return steps[h.Plan.Step], true
	}
	return Step{}, false
}

// share is how many replicas the new slot may have for now.
func (p *pass) share() int32 {
	n := p.state.Handover.Plan.N
	if step, pending := p.step(); pending {
		return (n*step.Percent + 99) / 100
	}
	return n
}

// retest starts the steps again when the new slot gets another template.
func (p *pass) retest() {
	h := p.state.Handover
	to, _ := p.pair(h.Plan.To)
	if len(p.obs.Settings.Steps) == 0 || to.Missing || h.Filled || h.Plan.Tested == to.Template {
		return
	}
	h.Plan.Tested, h.Plan.Step, h.Lapses = to.Template, 0, 0
	h.Plan.Revision++
	if h.Gate != nil {
		p.attempt(to.Name + " has a new template")
	}
}

// reachGate stops at a step once its replicas have moved.
func (p *pass) reachGate(to, from Slot) {
	h := p.state.Handover
	for step, pending := p.step(); pending; step, pending = p.step() {
		if to.proven() < p.share() || p.oldCount(to, from, 0) < from.Spec {
			return
		}
		if step.Soak > 0 || step.CheckEvery > 0 || step.Approval {
			h.Gate = &Gate{Since: p.now, Share: p.share()}
			p.fire(evGate, fmt.Sprintf("step %d has %d available", h.Plan.Step+1, to.proven()))
			p.tell("HandoverWaiting", fmt.Sprintf("Step %d of %d has its %d replicas on %s, and waits at its gate", h.Plan.Step+1, len(p.obs.Settings.Steps), h.Gate.Share, to.Name))
			p.tendGate()
			return
		}
		h.Plan.Step++
		h.Plan.Revision++
	}
}

// tendGate decides for a handover that waits at a gate.
func (p *pass) tendGate() {
	h := p.state.Handover
	to, _ := p.pair(h.Plan.To)
	step, pending := p.step()
	if !pending || h.Gate == nil || to.proven() < min(h.Gate.Share, h.Plan.N) && (to.Observed || to.Missing) && (h.Park == nil || h.Park.Side != to.Name || to.proven() < to.Spec || to.Spec == 0) {
		p.lapse(to, pending)
		return
	}
	// A gate can take days, and the workload must be able to grow meanwhile.
	if a := p.autoscalerFor(to.Name); a == nil || !p.isFollowing(*a) {
		p.park()
	}
	soakEnd := h.Gate.Since.Add(step.Soak)
	check := p.latestCheck(step, soakEnd)
	switch {
	case check.Verdict == Failed:
		p.stall(Stall{Reason: CheckFailed, Message: fmt.Sprintf("the check of step %d failed: %s", h.Plan.Step+1, check.Detail),
			Next: "fix the release or run `" + p.command("abort") + "`; if the check recovers, the step starts again"})
	case !p.passed(soakEnd):
		h.Gate.Awaits = "soaking until " + soakEnd.UTC().Format(time.RFC3339)
	case step.CheckEvery > 0 && (check.Verdict != Passed || check.At.Before(soakEnd)):
		h.Gate.Awaits = "waiting for the check"
		if check.Verdict == Inconclusive && p.passed(soakEnd.Add(p.obs.Settings.ProgressDeadline)) {
			p.stall(Stall{Reason: CheckInconclusive, Message: fmt.Sprintf("the check of step %d has no answer: %s", h.Plan.Step+1, check.Detail),
				Next: "correct the query or the Prometheus address in the config; once it passes, the step starts again"})
		}
	case step.Approval && !h.Gate.Approved:
		h.Gate.Awaits = "waiting for approval"
	case to.Observed:
		h.Plan.Step++
		h.Plan.Revision++
		h.Lapses = 0
		p.attempt(fmt.Sprintf("step %d has passed", h.Plan.Step))
	}
}

// maxLapses is how often a step may lose its pods and be reached again.
const maxLapses = 3

// lapse starts a step again. Pods that crash in a loop would do that for ever,
// and never meet the deadline.
func (p *pass) lapse(to Slot, pending bool) {
	h := p.state.Handover
	if h.Lapses++; !pending || h.Lapses <= maxLapses {
		p.attempt("the step no longer stands as it was reached")
		return
	}
	p.stall(Stall{Reason: PodsUnsteady, Message: fmt.Sprintf("%s keeps losing pods at step %d", to.Name, h.Plan.Step+1),
		Next: "look at their restarts with `kubectl get pods" + p.inNamespace() + "`; the step is tried again later"})
}

// latestCheck returns the last result that speaks of this gate, and asks for
// the next one when it is due.
func (p *pass) latestCheck(step Step, soakEnd time.Time) Check {
	h, check := p.state.Handover, p.obs.Check
	if step.CheckEvery == 0 {
		return Check{}
	}
	if check.Step != h.Plan.Step || check.At.Before(h.Gate.Since) || check.At.After(p.now) {
		check = Check{}
	}
	if check.Verdict == "" || p.passed(check.At.Add(step.CheckEvery)) || check.At.Before(soakEnd) && p.passed(soakEnd) {
		p.out.Check = &Check{Step: h.Plan.Step, At: p.now}
	}
	return check
}

// checkRecovered says that the check behind a stall passes now, or is gone.
func (p *pass) checkRecovered() bool {
	step, pending := p.step()
	return !pending || step.CheckEvery == 0 || p.state.Handover.Gate == nil || p.latestCheck(step, time.Time{}).Verdict == Passed
}
