package fsm

import (
	"fmt"
	"time"
)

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

// maxLapses is how often a step may lose its pods and be reached again. Pods that crash
// in a loop would do that for ever, and never meet the deadline.
const maxLapses = 3

// whileWaiting waits at a step's gate, for its soak, its check and its approval.
func (f flight) whileWaiting() event {
	number := f.Plan.Step + 1
	if r := f.to.Restart; f.restartedInSoak() {
		return stalled(Stall{Reason: PodsUnsteady,
			Message: fmt.Sprintf("container %s of pod %s ended with exit code %d during the soak of step %d", r.Container, r.Pod, r.ExitCode, number),
			Next:    fmt.Sprintf("%s, or look at the pods with `handover explain deployment/%s%s`; the step is tried again later", f.wayBackAdvice(), f.to.Name, f.inNamespace())})
	}
	if f.lapsed() {
		if _, pending := f.step(); !pending || f.Lapses < maxLapses {
			return f.try("the step has lost pods or was changed, so it begins again")
		}
		return stalled(Stall{Reason: PodsUnsteady, Message: fmt.Sprintf("%s keeps losing pods at step %d", f.to.Name, number),
			Next: "look at their restarts with `kubectl get pods" + f.inNamespace() + "`; the step is tried again later"})
	}
	switch check := f.latestCheck(); {
	case check.Verdict == Failed:
		return stalled(Stall{Reason: CheckFailed, Message: fmt.Sprintf("the check of step %d failed: %s", number, check.Detail),
			Next: "fix the release or run `" + f.command("abort") + "`; if the check recovers, the step starts again"})
	case check.Verdict == Inconclusive && f.passed(f.soakEnds().Add(f.obs.Settings.ProgressDeadline)):
		return stalled(Stall{Reason: CheckInconclusive, Message: fmt.Sprintf("the check of step %d has no answer: %s", number, check.Detail),
			Next: "correct the query or the Prometheus address in the config; once it passes, the step starts again"})
	case f.gateAwaits() == "" && f.to.Observed:
		return event{name: evGatePassed, cause: fmt.Sprintf("step %d has passed", number)}
	}
	return event{}
}

// lapsed says that the step is gone from the settings, or has lost its pods.
func (f flight) lapsed() bool {
	if _, pending := f.step(); !pending || f.Gate == nil {
		return true
	}
	short := f.to.pods.Proven() < min(f.Gate.Share, f.Plan.N) && (f.to.Observed || f.to.Missing)
	scaledDown := f.parkedOn(f.to) && f.to.complete() && f.to.Spec > 0
	return short && !scaledDown
}

// gateAwaits says what is still missing, if anything.
func (f flight) gateAwaits() string {
	step, _ := f.step()
	switch check := f.latestCheck(); {
	case !f.passed(f.soakEnds()):
		return "soaking until " + f.soakEnds().UTC().Format(time.RFC3339)
	case f.soaks() && f.to.RestartsUnknown:
		return "waiting for a look at its pods"
	case step.CheckEvery > 0 && (check.Verdict != Passed || check.At.Before(f.soakEnds())):
		return "waiting for the check"
	case step.Approval && !f.Gate.Approved:
		return "waiting for approval"
	}
	return ""
}

// soaks says that the step at hand has a soak, and has begun it.
func (f flight) soaks() bool {
	step, pending := f.step()
	return pending && step.Soak > 0 && !f.SoakBegan.IsZero()
}

func (f flight) restartedInSoak() bool {
	at := f.to.Restart.At
	return f.soaks() && f.Gate != nil && at.After(f.SoakBegan) && !at.After(f.soakEnds())
}

func (f flight) soakEnds() time.Time {
	step, _ := f.step()
	return f.Gate.Since.Add(step.Soak)
}

func (f flight) hasCheck() bool {
	step, pending := f.step()
	return pending && step.CheckEvery > 0 && f.Gate != nil
}

// latestCheck returns the last result that speaks of this gate.
func (f flight) latestCheck() Check {
	switch check := f.obs.Check; {
	case !f.hasCheck(), check.Step != f.Plan.Step, check.At.Before(f.Gate.Since), check.At.After(f.now):
		return Check{}
	default:
		return check
	}
}

// checkIsDue also wants one run that begins after the soak.
func (f flight) checkIsDue() bool {
	if !f.hasCheck() {
		return false
	}
	step, _ := f.step()
	check := f.latestCheck()
	soakEnded := f.state.Phase == Waiting && check.At.Before(f.soakEnds()) && f.passed(f.soakEnds())
	return check.Verdict == "" || soakEnded || f.passed(check.At.Add(step.CheckEvery))
}

func (p *pass) openWait() {
	f := p.flight()
	f.Gate = &Gate{Since: p.now, Share: f.share()}
	f.SoakBegan = since(f.SoakBegan, true, p.now)
	p.tell("HandoverWaiting", fmt.Sprintf("Step %d of %d has its %d replicas on %s, and waits at its gate", f.Plan.Step+1, len(p.obs.Settings.Steps), f.Gate.Share, f.to.Name))
}

// tendGate keeps a gate going, also behind a stall that its check has caused.
func (p *pass) tendGate() {
	f := p.flight()
	switch {
	case p.state.Phase == Waiting && f.lapsed():
		if f.Lapses++; f.Gate != nil && p.passed(f.soakEnds()) {
			// That soak was passed, so what has happened since does not fail the next.
			f.SoakBegan = time.Time{}
		}
		return
	case p.state.Phase == Waiting:
		if awaits := f.gateAwaits(); awaits != "" && f.latestCheck().Verdict != Failed {
			f.Gate.Awaits = awaits
		}
		// A gate can take days, and the workload must be able to grow meanwhile.
		if !f.staysFrozenAtGate() {
			p.park()
		}
	case !f.stalledBy(CheckFailed, CheckInconclusive), p.obs.ReadError != "":
		return
	}
	if f.checkIsDue() {
		p.out.Check = &Check{Step: f.Plan.Step, At: p.now}
	}
}
