package fsm

import "time"

// steps give the new slot a share of N at a time. Between two, the phase is Waiting.
var steps = feature{
	limit: func(f flight, l limits) limits {
		l.newShare, l.oldAtLeast = min(l.newShare, f.share()), max(l.oldAtLeast, f.Plan.N-f.share())
		return l
	},
	alarms: func(f flight) []time.Time {
		step, pending := f.step()
		if !pending || f.Gate == nil {
			return nil
		}
		return []time.Time{f.soakEnds(), f.soakEnds().Add(f.obs.Settings.ProgressDeadline), f.latestCheck().At.Add(step.CheckEvery)}
	},
}

// Step is a share of N on the new slot, and what must hold before more follows.
type Step struct {
	Percent int32
	Soak    time.Duration
	// CheckEvery is how often the step's query runs; zero is no check.
	CheckEvery time.Duration
	Approval   bool
}

func (s Step) hasGate() bool { return s.Soak > 0 || s.CheckEvery > 0 || s.Approval }

// step returns the step that is not passed yet. A way back has none.
func (f flight) step() (step Step, pending bool) {
	if goesBack(f.Plan) || f.Plan.Ungated || f.Filled {
		return Step{}, false
	}
	if all := f.obs.Settings.Steps; int(f.Plan.Step) < len(all) {
		return all[f.Plan.Step], true
	}
	return Step{}, false
}

// share is how many replicas the new slot may have for now.
func (f flight) share() int32 {
	if step, pending := f.step(); pending {
		return (f.Plan.N*step.Percent + 99) / 100
	}
	return f.Plan.N
}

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
