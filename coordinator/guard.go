package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/handover-dev/handover/internal/fsm/canary"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/driver"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/process/failpoint"
)

// quotaRecheck is how late it is noticed that a quota has got room.
const quotaRecheck = time.Minute

// guardPass is one turn of a worker on a Deployment that has steps or a rollback.
type guardPass struct {
	*coordinator
	key   workload.Key
	entry *entry
	term  *term

	objects  guarded.Objects
	decision canary.Decision
	now      time.Time
}

// quotaCheck is the last answer to whether the extra pods of a Deployment's steps have room.
type quotaCheck struct {
	template, shortfall string
	pods                int32
	at                  time.Time
}

// wakeGuard queues a Deployment if the third machine has to do with it.
func (c *coordinator) wakeGuard(namespace, name string) {
	key, d := guarded.KeyOf(namespace, name), c.cache.Deployments.Get(namespace, name)
	if c.hasEntry(key) || d != nil && guarded.Gather(c.cache, c.catalog, d).Concerned() {
		c.enqueue(key)
	}
}

func (c *coordinator) guard(key workload.Key, name string) (err error) {
	p := &guardPass{coordinator: c, key: key, entry: c.entry(key), term: c.term}
	d := c.cache.Deployments.Get(key.Namespace, name)
	if d != nil {
		p.objects = guarded.Gather(c.cache, c.catalog, d)
	}
	hasRecord := p.entry.state.Guarded != nil && p.entry.state.Guarded.Record != ""
	switch {
	case d == nil, !hasRecord && (!c.Selector.Matches(d.Labels) || !p.objects.Concerned()):
		p.drop()
		return nil
	case p.term == nil:
		// What a standby needs is in the cluster.
		return nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			p.broke(fmt.Errorf("%v", cause), debug.Stack())
		}
	}()
	ctx, cancel := context.WithTimeout(p.term.ctx, 2*requestTimeout)
	defer cancel()
	defer p.checkQuota(ctx)
	if obs := p.objects.Describe(); obs.Deployment != nil && canary.AtRest(obs.Deployment) {
		if p.decide(obs); len(p.decision.Actions) == 0 && p.decision.Record.Release == nil {
			p.Save()
			return nil
		}
	}
	if err = (&driver.Driver[canary.Observation]{Cluster: p.cluster(), Machine: p, Writer: &p.entry.writer}).Run(ctx); err != nil && p.decision.State.Phase == "" {
		p.announcer().writeFailed(fmt.Errorf("cannot read the Deployment or its ReplicaSets: %w", err))
		if shown := p.latest.Workload(key.Namespace, p.objects.Name); shown != nil {
			report := *shown
			report.Error = p.entry.writeError
			p.latest.Put(report)
		}
	}
	return err
}

// broke keeps a bug to the Deployment that met it. Its hold runs out by itself.
func (p *guardPass) broke(cause error, stack []byte) {
	if last := p.entry.fault; last == nil || last.cause.Error() != cause.Error() {
		p.entry.fault = &fault{cause: cause, since: time.Now()}
		p.announcer().broke(cause, stack)
	}
	p.entry.shownAs = p.objects.Name
	p.announcer().showStall("RolloutStalled", p.entry.fault.report(p.key.Namespace, p.objects.Name))
	p.queue.AddAfter(p.key, firstFaultRetry)
}

func (p *guardPass) cluster() guarded.Cluster {
	return guarded.Cluster{Client: p.client, Cache: p.cache, Catalog: p.catalog, Objects: &p.objects}
}

func (p *guardPass) announcer() announcer {
	return announcer{coordinator: p.coordinator, namespace: p.key.Namespace, workload: p.objects.Name, entry: p.entry, leaveEvent: func(note machine.Note) {
		p.events.onSlot(p.objects.Deployment, note)
	}}
}

func (p *guardPass) drop() {
	p.hide(p.key, p.entry)
	p.forget(p.key, p.entry)
}

// checkQuota comes after the writes, which must not wait for it.
func (p *guardPass) checkQuota(ctx context.Context) {
	last, d := p.entry.quota, p.objects.Deployment
	now := quotaCheck{template: d.Template, pods: p.objects.ExtraPods(), at: time.Now()}
	same := last != nil && last.template == now.template && last.pods == now.pods
	if p.decision.State.Phase != machine.Steady || p.entry.shownAs == "" || same && (last.shortfall == "" || now.at.Sub(last.at) < quotaRecheck) {
		return
	}
	if now.shortfall = p.cluster().Quota(ctx); now.shortfall != "" {
		p.queue.AddAfter(p.key, quotaRecheck)
	}
	p.entry.quota = &now
	p.show()
}

// Decide implements [driver.Machine].
func (p *guardPass) Decide(obs canary.Observation) (driver.Plan, error) {
	if p.decide(obs); p.DryRun {
		return driver.Plan{}, nil
	}
	return driver.Plan{Actions: p.decision.Actions}, nil
}

// decide panics on a bug in the machine, which guard deals with like any other.
func (p *guardPass) decide(obs canary.Observation) {
	e := p.entry
	p.now = p.nowFor(p.key, e)
	news := p.troubles.Of(new(p.objects.Deployment.Rollable(nil)))
	obs.Coordinator, obs.Adopt, obs.WriteError, obs.Check = p.Name, e.verified != p.term, e.writeError, e.checks.result()
	obs.Trouble, obs.Restart, obs.PodsUnknown = workload.TroubleOf(news.First), news.Restart, news.Template == ""
	obs.Wanted = obs.Wanted && p.Selector.Matches(p.objects.Deployment.Labels)
	failpoint.Decide(obs.Workload)
	var err error
	if p.decision, err = canary.Decide(e.state, obs, p.now); err != nil {
		panic(err)
	}
}

// Save implements [driver.Machine].
func (p *guardPass) Save() {
	e, d := p.entry, p.decision
	if d.Forget && (d.State.Phase == "" || !p.objects.Concerned()) {
		p.drop()
		return
	}
	if p.DryRun {
		p.announcer().would(nil, d.Actions)
		p.show()
		return
	}
	p.announcer().decided(d.Decision)
	p.metrics.Decided(d.Decision, e.state.Since)
	p.setState(p.key, e, d.State)
	p.save(p.key, e, d.Transitions)
	if e.verified = p.term; len(d.Actions) == 0 {
		e.writeError = ""
	}
	p.show()
	p.followRestarts(p.key, e, d.WatchRestarts)
	if server, query, found := p.objects.Check(d); found {
		p.announcer().startCheck(p.term.ctx, p.key, *d.Check, server, query)
	}
	if !d.Wake.IsZero() {
		p.queue.AddAfter(p.key, d.Wake.Sub(p.now))
	}
}

func (p *guardPass) show() {
	e := p.entry
	if e.shownAs != p.objects.Name {
		p.hide(p.key, e)
	}
	report := p.objects.Report(p.decision, e.checks.result(), cmp.Or(e.quota, &quotaCheck{}).shortfall)
	report.Error, report.Would, e.shownAs = e.writeError, e.would, report.Name
	p.announcer().show(report)
}

// Learn implements [driver.Machine].
func (p *guardPass) Learn(attempt driver.Attempt) {
	e := p.entry
	p.setState(p.key, e, attempt.After(e.state, p.now))
	p.metrics.Wrote(attempt.Err)
	switch attempt.Answer {
	case driver.Accepted:
		e.writeError = ""
		p.announcer().wrote(attempt.Action)
	case driver.Outdated:
		// Someone else has written first. The next try has that.
	default:
		p.announcer().writeFailed(attempt.Err)
		p.show()
	}
}
