package handover

import (
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/steps"
)

// stepping gives the new slot a share of N at a time. Between two, the phase is Waiting.
var stepping = feature{
	limit: func(f flight, l limits) limits {
		l.newShare, l.oldAtLeast = min(l.newShare, f.share()), max(l.oldAtLeast, f.Plan.N-f.share())
		return l
	},
	alarms: func(f flight) []time.Time { return f.steps().Alarms() },
}

// steps is how far the release has come. A way back has none.
func (f flight) steps() steps.Run {
	run := steps.Run{
		Passed: f.Plan.Step, Progress: &f.Progress, Check: f.obs.Check, Restart: f.to.Restart.At, RestartsUnknown: f.to.RestartsUnknown,
		Deadline: f.obs.Settings.ProgressDeadline, Now: f.now,
	}
	if !goesBack(f.Plan) && !f.Plan.Ungated && !f.Filled {
		run.Steps = f.obs.Settings.Steps
	}
	return run
}

// share is how many replicas the new slot may have for now.
func (f flight) share() int32 { return f.steps().Share(f.Plan.N) }

func (p *pass) passStep() {
	p.state.Handover.Plan.Step++
	p.state.Handover.Plan.Revision++
	p.state.Handover.SoakBegan = time.Time{}
}

// restartStepsOfNewTemplate lets no template pass on the steps of another.
func (p *pass) restartStepsOfNewTemplate() {
	f := p.flight()
	tested := f.to.Template + p.obs.Settings.StepsMark
	switch {
	case len(p.obs.Settings.Steps) == 0, f.to.Missing, f.Filled, f.Plan.Tested == tested:
		return
	}
	f.Plan.Tested, f.Plan.Step, f.PodLosses, f.SoakBegan = tested, 0, 0, time.Time{}
	f.Plan.Revision++
	if f.Gate != nil {
		p.take(f.try(f.to.Name + " has a new template, or other steps"))
	}
}

// whileWaiting waits at a step's gate, for its soak, its check and its approval.
func (f flight) whileWaiting() machine.Event {
	run, number := f.steps(), f.Plan.Step+1
	if r := f.to.Restart; run.RestartedInSoak() {
		return machine.StallOf(machine.Stall{Reason: machine.PodsUnsteady,
			Message: fmt.Sprintf("container %s of pod %s ended with exit code %d during the soak of step %d", r.Container, r.Pod, r.ExitCode, number),
			Next:    f.turnBackAdvice() + ". Otherwise the step is tried again later"})
	}
	if f.stepLostPods() {
		if !run.KeepsLosingPods() {
			return f.try("the step has lost pods or was changed, so it begins again")
		}
		return machine.StallOf(machine.Stall{Reason: machine.PodsUnsteady, Message: fmt.Sprintf("%s keeps losing pods at step %d", f.to.Name, number),
			Next: "look at their restarts with " + f.kubectl("get pods") + "; the step is tried again later"})
	}
	switch check := run.LatestCheck(); {
	case check.Verdict == steps.Failed:
		return machine.StallOf(machine.Stall{Reason: machine.CheckFailed, Message: fmt.Sprintf("the check of step %d failed: %s", number, check.Detail),
			Next: f.turnBackAdvice() + ". Otherwise the step starts again if the check recovers"})
	case run.CheckIsOverdue():
		return machine.StallOf(machine.Stall{Reason: machine.CheckInconclusive, Message: fmt.Sprintf("the check of step %d has no answer: %s", number, check.Detail),
			Next: "correct the query or the Prometheus address in Handover's config" + f.thenRetry()})
	case run.Awaits() == "" && f.to.Observed:
		return machine.Event{Name: evGatePassed, Cause: fmt.Sprintf("step %d has passed", number)}
	}
	return machine.Event{}
}

// stepLostPods says that the step is gone from the settings, or has lost its pods.
func (f flight) stepLostPods() bool {
	if !f.steps().Pending() || f.Gate == nil {
		return true
	}
	short := f.to.pods.UpdatedAvailable() < min(f.Gate.Share, f.Plan.N) && (f.to.Observed || f.to.Missing)
	scaledDown := f.standsStillOn(f.to) && f.to.complete() && f.to.Spec > 0
	return short && !scaledDown
}

func (p *pass) openWait() {
	f := p.flight()
	f.steps().Reach(f.Plan.N)
	p.tell("HandoverWaiting", fmt.Sprintf("Step %d of %d has its %d replicas on %s, and waits before it goes on", f.Plan.Step+1, len(p.obs.Settings.Steps), f.Gate.Share, f.to.Name))
}

// updateGate keeps a gate going, also behind a stall that its check has caused.
func (p *pass) updateGate() {
	f := p.flight()
	run := f.steps()
	switch {
	case p.state.Phase == machine.Waiting && f.stepLostPods():
		run.NoteLostPods()
		return
	case p.state.Phase == machine.Waiting:
		if awaits := run.Awaits(); awaits != "" && run.LatestCheck().Verdict != steps.Failed {
			f.Gate.Awaits = awaits
		}
		// A gate can take days, and the workload must be able to grow meanwhile.
		if !f.staysFrozenAtGate() {
			p.standStill()
		}
	case !f.stalledBy(machine.CheckFailed, machine.CheckInconclusive), p.obs.ReadError != "":
		return
	}
	if check := run.DueCheck(p.state.Phase == machine.Waiting); check != nil {
		p.out.Check = check
	}
}
