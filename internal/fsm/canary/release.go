package canary

import (
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
)

// advance takes a release as far as its pods allow.
func (p *pass) advance() {
	r := p.rec.Release
	if r == nil {
		return
	}
	if r.Back() && p.good().Name == "" {
		r.BackSince, r.Undone = time.Time{}, false
	}
	if r.Back() {
		return
	}
	r.RollsBack = p.Settings.RollBackOnStall && p.good().Name != ""
	p.followSteps()
	progressed := p.trackProgress()
	if held := p.holdReason() != "" && !r.Returning; held || p.rec.User.Paused || p.n == 0 && !r.Open {
		p.state.LastProgress = p.now
		return
	}
	// Until then the counts are about an earlier spec, and silence is no good news.
	if !p.d.Observed || p.PodsUnknown && p.n > 0 {
		return
	}
	if p.recovered(progressed) {
		r.Stall, r.Progress, p.state.LastProgress = nil, steps.Progress{}, p.now
	}
	if failure := p.failure(); failure != nil && (r.Stall == nil || r.Stall.Reason != failure.Reason && failure.Reason == string(machine.PodsNotReady)) {
		r.Stall = failure
	}
	switch {
	case r.Stall != nil && r.RollsBack && r.Stall.Reason != string(machine.CheckInconclusive):
		p.reject(r.Stall, record.RolledBack)
	case r.Stall != nil:
		p.askForCheck()
	case r.Open:
		p.finish()
	default:
		p.passGate()
	}
}

func (p *pass) steps() steps.Run {
	r := p.rec.Release
	run := steps.Run{Passed: r.Step, Progress: &r.Progress, Check: p.Check, Restart: p.Restart.At, Deadline: p.Settings.ProgressDeadline, Now: p.now}
	if !r.Open {
		run.Steps = p.Settings.Steps
	}
	return run
}

// followSteps keeps the record in line with the steps that are asked for now.
func (p *pass) followSteps() {
	r := p.rec.Release
	if !r.Open && r.StepsMark != p.Settings.StepsMark {
		r.StepsMark, r.Step, r.Progress = p.Settings.StepsMark, 0, steps.Progress{}
	}
	// Its hold has run out while no coordinator ran.
	old, _ := p.old()
	wentAhead := p.Adopt && old == 0 && p.n > 0 && p.newest().Available > 0
	step, pending := p.steps().Current()
	if r.Open = !pending || wentAhead; r.Open {
		r.Steps, r.Terms, r.Approval, r.Progress = 0, "", false, steps.Progress{}
		return
	}
	r.Steps, r.Terms, r.Approval = int32(len(p.Settings.Steps)), step.String(), step.Approval
}

// filled says that all the pods which the release may have for now are ready.
func (p *pass) filled() bool {
	if newest := p.newest(); p.rec.Release.Open {
		return newest.Spec > 0 && newest.ready() == newest.Spec
	}
	return p.newest().ready() >= p.steps().Share(p.n)
}

// trackProgress keeps the time from which the deadlines count. A pod that is ready again after a crash is no progress.
func (p *pass) trackProgress() (progressed bool) {
	g, r := p.state.Guarded, p.rec.Release
	old, _ := p.old()
	score, resting := p.newest().ready(), p.filled() && (!r.Open || !r.ReadyAt.IsZero())
	if r.Open {
		score -= old
	}
	stage := fmt.Sprint(r.Template, r.Step, r.Open)
	progressed = g.Stage == stage && score > g.Best && !p.crashes()
	if g.Stage != stage || progressed {
		g.Best, p.state.LastProgress = score, p.now
	}
	if g.Filled && !resting && !p.Trouble.Hard {
		p.state.LastProgress = p.now
	}
	g.Stage, g.Filled = stage, resting
	return progressed
}

func (p *pass) passGate() {
	r, run := p.rec.Release, p.steps()
	switch {
	case r.Gate != nil && p.newest().ready() == 0:
		run.NoteLostPods()
		r.Gate = nil
	case r.Gate == nil && p.filled():
		run.Reach(p.n)
	}
	if r.Gate == nil {
		return
	}
	if p.out.Awaits = run.Awaits(); p.out.Awaits == "" && (!p.filled() || p.Trouble.Hard) {
		p.out.Awaits = "waiting for its pods"
	}
	if p.out.Awaits != "" || GivenUp(p.rec.Reverts) != "" {
		p.askForCheck()
		return
	}
	r.Step, r.Progress = r.Step+1, steps.Progress{}
	p.followSteps()
	p.trackProgress()
}

func (p *pass) askForCheck() {
	run := p.steps()
	p.out.Check, p.alarms = run.DueCheck(p.rec.Release.Stall == nil), append(p.alarms, run.Alarms()...)
}

// finish follows the user's own strategy to its end, and then the new pods through their warm-up.
func (p *pass) finish() {
	r := p.rec.Release
	old, _ := p.old()
	r.NoRoom = r.NoRoom || r.Returning && (p.Trouble.Cause == "Refused" || p.Trouble.Cause == "Unschedulable")
	if r.ReadyAt.IsZero() {
		if old > 0 || p.newest().Available < p.n {
			return
		}
		r.ReadyAt, r.ProvenAt = p.now, p.now.Add(p.Settings.WarmUp)
	}
	// A pod that has restarted has to last as long again.
	if at := p.Restart.At; at.After(r.Started) && at.Before(r.ReadyAt.Add(p.Settings.WarmUp)) {
		r.ProvenAt = slices.MaxFunc([]time.Time{r.ProvenAt, at.Add(max(p.Settings.WarmUp, p.Settings.Probation))}, time.Time.Compare)
	}
	if p.n == 0 || r.Template == p.rec.LastGood().Template || p.passed(r.ProvenAt) && !p.crashes() && p.newest().ready() > 0 {
		p.complete()
	}
}
