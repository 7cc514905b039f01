package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/driver"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

const (
	// reasonInternalError is a stall that the machine never sees, since it may be the cause.
	reasonInternalError machine.Reason = "InternalError"

	firstFaultRetry   = 5 * time.Second
	longestFaultRetry = time.Hour
)

// fault is a bug that stops one workload.
type fault struct {
	cause        error
	slots        [2]string
	since, retry time.Time
	wait         time.Duration
}

func (f *fault) report(namespace, name string) status.Workload {
	return status.Workload{Namespace: namespace, Name: name, Phase: machine.Stalled, Since: f.since, Stall: &status.Stall{
		Reason: reasonInternalError, Message: plaintext.Clip("a bug in Handover stops this workload: " + f.cause.Error()), Since: f.since,
		Next: fmt.Sprintf("report it with the stack in Handover's log. It is tried again; to end the handover, run `handover restore %s -n %s`", name, namespace),
	}}
}

// broke keeps a bug to the workload that met it.
func (p *pass) broke(cause error, stack []byte) error {
	now := time.Now()
	f := &fault{cause: cause, slots: cmp.Or(p.objects.Names, p.entry.state.Slots), since: now, wait: firstFaultRetry}
	if last := p.entry.fault; last != nil && now.Sub(last.retry) < longestFaultRetry {
		f.since, f.wait = last.since, min(2*last.wait, longestFaultRetry)
	}
	f.retry, p.entry.fault = now.Add(f.wait), f
	p.announcer().broke(cause, stack)
	return p.rescue()
}

// rescue shows the stall and gives the autoscalers back, until the next try is due.
func (p *pass) rescue() (err error) {
	defer p.announcer().survive()
	f, state := p.entry.fault, p.entry.state
	p.queue.AddAfter(p.key, time.Until(f.retry))
	if p.term == nil {
		return nil
	}
	report := f.report(p.key.Namespace, p.key.Name)
	report.Active = state.Active
	p.announcer().showStall("HandoverStalled", report)
	if p.DryRun {
		return nil
	}
	ctx, cancel := context.WithTimeout(p.term.ctx, requestTimeout)
	defer cancel()
	objects, actions, err := workload.Rescue(ctx, p.client, p.cache, p.key, f.slots)
	if err != nil {
		return err
	}
	return p.entry.writer.Write(ctx, workload.Applier{Client: p.client, Objects: &objects}, actions, func(attempt driver.Attempt) {
		if p.metrics.Wrote(attempt.Err); attempt.Answer == driver.Accepted {
			p.announcer().wrote(attempt.Action)
		}
	}).Err
}
