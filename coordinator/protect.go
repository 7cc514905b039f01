package coordinator

import (
	"context"
	"fmt"
	"reflect"
	"runtime/debug"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/protection"
	"github.com/handover-dev/handover/internal/handovers/driver"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/process/failpoint"
)

// protectionPass is one turn of a worker on an autoscaler that is protected, or paused by hand.
// It has the queue, the entries and the store in common with a pass.
type protectionPass struct {
	*coordinator
	key   workload.Key
	entry *entry
	term  *term

	objects  protected.Objects
	obs      protection.Observation
	decision machine.Decision
	now      time.Time
}

// wakeProtections queues those of some autoscalers that the second machine has to do with.
func (c *coordinator) wakeProtections(autoscalers ...*kube.HPA) {
	cfg := c.catalog.Config()
	for _, h := range autoscalers {
		if key := protected.KeyOf(h); c.hasEntry(key) || protected.MayConcern(c.cache, cfg, h) {
			c.enqueue(key)
		}
	}
}

// targetChanged takes a [kube.Rollable.Key].
func (c *coordinator) targetChanged(namespace, target string) {
	c.wakeProtections(c.cache.AutoscalersOf(namespace, target)...)
	c.wakeGuard(namespace, target)
}

func (c *coordinator) protect(key workload.Key) (err error) {
	p := &protectionPass{coordinator: c, key: key, entry: c.entry(key), term: c.term}
	h := protected.Find(c.cache, key)
	if h != nil && c.cache.AwaitsTarget(h) {
		c.queue.AddAfter(key, shortestLoadGap)
		return nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = p.broke(h, fmt.Errorf("%v", cause), debug.Stack())
		}
	}()
	if h != nil {
		p.gather(h)
	}
	switch {
	case h == nil, p.entry.state.Protection == nil && (!p.inShard() || !p.objects.Concerned()):
		p.drop()
		return nil
	case p.term == nil:
		// What a standby needs is in the cluster.
		return nil
	}
	// The cache only says whether there is anything to do.
	p.decide(p.objects.Describe())
	atRest := p.entry.state.Protection == nil && p.decision.State.Protection == nil
	unchanged := reflect.DeepEqual(p.decision.State, p.entry.state) && p.entry.verified == p.term
	switch {
	case c.DryRun:
		p.announceDryRun()
		return nil
	case len(p.decision.Actions) == 0 && p.entry.writeError == "" && (atRest || unchanged):
		p.Save()
		return nil
	}
	ctx, cancel := context.WithTimeout(p.term.ctx, 2*requestTimeout)
	defer cancel()
	return (&driver.Driver[protection.Observation]{Cluster: p.cluster(), Machine: p, Writer: &p.entry.writer}).Run(ctx)
}

// broke keeps a bug to the autoscaler that met it, and gives that back as `handover restore` would.
func (p *protectionPass) broke(h *kube.HPA, cause error, stack []byte) (err error) {
	defer p.announcer().survive()
	if last := p.entry.fault; last == nil || last.cause.Error() != cause.Error() {
		p.entry.fault = &fault{cause: cause, since: time.Now()}
		p.announcer().broke(cause, stack)
	}
	if p.term == nil || h == nil {
		return nil
	}
	p.entry.shownAs = p.objects.Name
	p.announcer().showStall("ProtectionStalled", p.entry.fault.report(h.Namespace, p.objects.Name))
	if p.DryRun || !protected.IsHeld(h) {
		return nil
	}
	ctx, cancel := context.WithTimeout(p.term.ctx, requestTimeout)
	defer cancel()
	return (&protected.Command{Restore: true}).Run(ctx, p.cluster())
}

func (p *protectionPass) cluster() protected.Cluster {
	return protected.Cluster{Client: p.client, Cache: p.cache, Config: p.catalog.Config(), Objects: &p.objects}
}

func (p *protectionPass) gather(h *kube.HPA) {
	p.objects = protected.Gather(p.cache, p.catalog.Config(), h)
	p.objects.Among(p.catalog)
}

// inShard goes by the target's labels. One that is missing, or of another kind, has none.
func (p *protectionPass) inShard() bool {
	var set kube.Labels
	if target := p.objects.Target; target != nil {
		set = target.Labels
	}
	return p.Selector.Matches(set)
}

func (p *protectionPass) drop() {
	p.hide(p.key, p.entry)
	p.forget(p.key, p.entry)
}

// Decide implements [driver.Machine].
func (p *protectionPass) Decide(obs protection.Observation) (driver.Plan, error) {
	p.decide(obs)
	return driver.Plan{Actions: p.decision.Actions}, nil
}

// decide panics on a bug in the machine, which protect deals with like any other.
func (p *protectionPass) decide(obs protection.Observation) {
	e := p.entry
	p.now = p.nowFor(p.key, e)
	obs.Coordinator, obs.Adopt, obs.WriteError, obs.Load = p.Name, e.verified != p.term, e.writeError, e.load.result()
	if target := p.objects.Target; target != nil {
		obs.Target.Trouble = workload.TroubleOf(p.troubles.Of(target).First)
	}
	failpoint.Decide(obs.Name)
	decision, err := protection.Decide(e.state, obs, p.now)
	if err != nil {
		panic(err)
	}
	p.obs, p.decision = obs, decision
}

// Save implements [driver.Machine].
func (p *protectionPass) Save() {
	e, d := p.entry, p.decision
	p.announcer().decided(d)
	p.metrics.Decided(d, e.state.Since)
	if p.obs.Autoscaler == nil || d.Forget && !p.objects.Concerned() {
		p.drop()
		return
	}
	// At rest there is nothing that the cluster would not tell again.
	worthStoring := d.State.Protection != nil || e.state.Protection != nil || len(d.Transitions) > 0
	if p.setState(p.key, e, d.State); worthStoring {
		p.save(p.key, e, d.Transitions)
	}
	if e.verified = p.term; len(d.Actions) == 0 {
		e.writeError = ""
	}
	p.show()
	p.measureLoad()
	if !d.Wake.IsZero() {
		p.queue.AddAfter(p.key, d.Wake.Sub(p.now))
	}
}

// Learn implements [driver.Machine].
func (p *protectionPass) Learn(attempt driver.Attempt) {
	e := p.entry
	p.setState(p.key, e, attempt.After(e.state, p.now))
	p.metrics.Wrote(attempt.Err)
	switch attempt.Answer {
	case driver.Accepted:
		e.writeError = ""
		p.announcer().wrote(attempt.Action)
	case driver.Outdated:
		// The HPA controller has written its status. The next try has that.
	default:
		p.announcer().writeFailed(attempt.Err)
		p.show()
	}
}
