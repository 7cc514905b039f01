package coordinator

import (
	"context"
	"errors"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/driver"
	"github.com/handover-dev/handover/internal/handovers/workload"
)

// drive hands the pass to the driver, once the cache has shown that there is something to do.
func (p *pass) drive(ctx context.Context) error {
	d := driver.Driver[workload.Objects]{Cluster: apiServer{p}, Machine: handoverMachine{p}, Writer: &p.entry.writer, ListPods: p.decision.AddsPods()}
	return d.Run(ctx)
}

// apiServer is the driver's way to a pass's objects.
type apiServer struct{ *pass }

func (p apiServer) Read(ctx context.Context, listPods bool) (objects workload.Objects, cachedPods bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	cached := p.catalog.Gather(p.key, p.entry.state)
	if made := p.entry.declaration.made; made != nil && !cached.Has(made) {
		cached.HPAs = append(cached.HPAs, made)
	} else {
		p.entry.declaration.made = nil
	}
	if objects, err = cached.Refresh(ctx, p.client, listPods); err != nil {
		p.fail("cannot read the workload: " + err.Error())
	}
	// Other failures of a read pass by themselves, and are no reason for a stall.
	if p.podsDenied = nil; objects.Problem() != "" && p.entry.state.Handover == nil {
		p.podsDenied = p.client.PodsDenied(ctx, p.key.Namespace)
	}
	return objects, objects.CouldListPods(), err
}

func (p apiServer) Apply(ctx context.Context, action machine.Action) (driver.Answer, error) {
	return workload.Applier{Client: p.client, Objects: &p.objects}.Apply(ctx, action)
}

// handoverMachine is package handover, with a pass's entry for its state.
type handoverMachine struct{ *pass }

func (p handoverMachine) Decide(objects workload.Objects) (driver.Plan, error) {
	e := p.entry
	p.objects = objects
	p.decide()
	if e.readError = objects.Problem(); e.readError != "" && e.state.Handover == nil && !p.description.Marked() && p.podsDenied == nil {
		// Nothing is under way, so nothing has to be decided on what may be old.
		p.fail(e.readError)
		return driver.Plan{}, errors.New(e.readError)
	}
	plan := driver.Plan{Actions: p.decision.Actions}
	if p.change != nil {
		plan.First = &driver.Preparation{Retry: e.writeError != "", Apply: func(ctx context.Context) (driver.Answer, error) {
			err := p.applyDeclared(ctx)
			return workload.AnswerOf(err), err
		}}
	}
	return plan, nil
}

func (p handoverMachine) Save() {
	p.entry.verified, p.adopt = p.term, false
	p.keep()
}

func (p handoverMachine) Learn(attempt driver.Attempt) {
	now, _ := p.clock.now()
	p.setState(p.key, p.entry, attempt.After(p.entry.state, now))
	p.metrics.Wrote(attempt.Err)
	if attempt.Answer != driver.Accepted {
		p.failWrite(attempt.Err)
		return
	}
	p.entry.writeError = ""
	p.announcer().wrote(attempt.Action)
}
