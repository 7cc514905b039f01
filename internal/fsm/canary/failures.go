package canary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

func (p *pass) crashes() bool {
	return p.Trouble.Hard && (p.Trouble.Cause == "CrashLoop" || p.Trouble.Cause == "OutOfMemory")
}

// failure is the verdict against a release, or nil.
func (p *pass) failure() *record.Stall {
	r, run := p.rec.Release, p.steps()
	stall := func(reason machine.Reason, message string) *record.Stall {
		return &record.Stall{Reason: string(reason), Message: plaintext.Clip(message)}
	}
	switch check, number := run.LatestCheck(), r.Step+1; {
	case p.podsFail():
		wanted, t := run.Share(p.n), p.Trouble
		s := stall(machine.PodsNotReady, fmt.Sprintf("%d of %d new pods are ready", min(p.newest().ready(), wanted), wanted))
		if t.Cause != "" {
			s.Cause, s.Message = t.Cause, t.Cause+": "+strings.TrimSuffix(t.Message, ".")
		}
		return s
	case run.RestartedInSoak():
		return stall(machine.PodsUnsteady, fmt.Sprintf("container %s of pod %s ended with exit code %d during the soak of step %d", p.Restart.Container, p.Restart.Pod, p.Restart.ExitCode, number))
	case run.KeepsLosingPods():
		return stall(machine.PodsUnsteady, fmt.Sprintf("step %d keeps losing its pods", number))
	case check.Verdict == steps.Failed:
		return stall(machine.CheckFailed, fmt.Sprintf("the check of step %d failed: %s", number, check.Detail))
	case run.CheckIsOverdue():
		return stall(machine.CheckInconclusive, fmt.Sprintf("the check of step %d has no answer: %s", number, check.Detail))
	}
	return nil
}

func (p *pass) podsFail() bool {
	r, s, t, last := p.rec.Release, p.Settings, p.Trouble, p.state.LastProgress
	switch {
	case p.n == 0:
		return false
	case r.Open && p.crashes() && (p.newest().ready() == 0 || !r.ReadyAt.IsZero() && p.passed(t.Since.Add(s.Probation))):
		return true
	case !r.ReadyAt.IsZero():
		// What else goes wrong once all pods were available, such as a scale-up that finds no node, is not the release's fault.
		return p.newest().ready() == 0 && p.passed(last.Add(s.ProgressDeadline))
	case t.Hard && p.passed(slices.MaxFunc([]time.Time{t.Since, last}, time.Time.Compare).Add(cmp.Or(s.Patience, s.ProgressDeadline))):
		return true
	}
	return !p.state.Guarded.Filled && p.passed(last.Add(s.ProgressDeadline+time.Duration(p.rec.User.MinReady)*time.Second))
}

// recovered says that the cause of a stall is gone. Pods that were unsteady stay so until someone says otherwise.
func (p *pass) recovered(progressed bool) bool {
	switch r := p.rec.Release; {
	case r.Stall == nil:
		return false
	case r.Stall.Reason == string(machine.PodsNotReady):
		return !p.Trouble.Hard && (progressed || p.filled())
	case r.Stall.Reason == string(machine.CheckFailed), r.Stall.Reason == string(machine.CheckInconclusive):
		return !p.steps().HasCheck() || p.steps().LatestCheck().Verdict == steps.Passed
	}
	return false
}

// cannotTurnBack says that other versions still have to serve, since the pods of the good one do not turn ready.
func (p *pass) cannotTurnBack() bool {
	r := p.rec.Release
	return r.Back() && !r.Undone && p.good().ready() < p.n && p.passed(r.BackSince.Add(p.Settings.ProgressDeadline))
}
