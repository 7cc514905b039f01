package handover

import (
	"time"

	"github.com/handover-dev/handover/fsm/steps"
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
	f.Plan.Tested, f.Plan.Step, f.Lapses, f.SoakBegan = tested, 0, 0, time.Time{}
	f.Plan.Revision++
	if f.Gate != nil {
		p.take(f.try(f.to.Name + " has a new template, or other steps"))
	}
}
