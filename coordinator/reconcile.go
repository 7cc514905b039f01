package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"runtime/debug"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/declared"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/process/failpoint"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// adoptWindow is how long after a takeover the cache may still lack the last
// leader's writes. A record that appears later is nobody's.
const adoptWindow = time.Minute

// pass is one turn of a worker on one workload.
type pass struct {
	*coordinator
	key   workload.Key
	entry *entry
	term  *term
	// adopt stays as it was at the start until the API server has been read.
	adopt bool

	// podsDenied is why no handover can start, if the last read has found that out.
	podsDenied error

	objects     workload.Objects
	description workload.Description
	decision    machine.Decision
	// change is the write that a declared HPA needs, if any.
	change *declared.Change
	now    time.Time
}

func (c *coordinator) reconcile(ctx context.Context, key workload.Key) (err error) {
	c.termMu.RLock()
	defer c.termMu.RUnlock()
	if ctx.Err() != nil {
		return nil
	}
	if protected.IsKey(key) {
		return c.protect(key)
	}
	if name, isGuarded := guarded.NameIn(key); isGuarded {
		return c.guard(key, name)
	}
	p := &pass{coordinator: c, key: key, entry: c.entry(key), term: c.term}
	if p.entry.fault != nil && time.Now().Before(p.entry.fault.retry) {
		return p.rescue()
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = p.broke(fmt.Errorf("%v", cause), debug.Stack())
		}
	}()
	p.objects = c.catalog.Gather(key, p.entry.state)
	if p.objects.OwnerError != nil && (p.term == nil || p.entry.state.Handover == nil && !p.objects.Describe().Marked()) {
		p.showUnreadableOwner()
		return nil
	}
	if p.term == nil || c.DryRun {
		p.adopt = true
		return p.watchOnly()
	}
	e := p.entry
	p.adopt = e.verified != p.term && (e.looked != p.term || e.state.Handover != nil || time.Since(p.term.began) < adoptWindow ||
		e.state.Stall != nil && e.state.Active == "")
	p.decide()
	// The cache only says whether there is anything to do.
	if p.settled() {
		p.keep()
		return nil
	}
	return p.drive(p.term.ctx)
}

// settled says that the decision changes nothing that a stale cache could get wrong.
func (p *pass) settled() bool {
	d, e := p.decision, p.entry
	if len(d.Actions) > 0 || p.change != nil || e.writeError != "" || e.readError != "" || p.cacheIsBehind() {
		return false
	}
	if e.state.Handover == nil && d.State.Handover == nil && (e.state.Phase == "" || p.objects.Names[0] == "") {
		return true
	}
	return reflect.DeepEqual(d.State, e.state) && !d.Forget && (e.state.Handover == nil || !p.adopt)
}

// cacheIsBehind says that an earlier pass has seen a later spec of a slot.
func (p *pass) cacheIsBehind() bool {
	now, seen := p.objects.Generations(), p.entry.generations
	return now[0] < seen[0] || now[1] < seen[1]
}

func (p *pass) observe() {
	e := p.entry
	p.now = p.nowFor(p.key, e)
	p.description = p.objects.Describe()
	p.addPodNews()
	obs := &p.description.Observation
	obs.Drift = e.drift.Of(p.objects.Slots)
	obs.Coordinator, obs.Lease, obs.Adopt, obs.WriteError = p.Name, p.LeaseNamespace, p.adopt, e.writeError
	e.writer.AddDenials(obs.Autoscalers)
	if p.podsDenied != nil && obs.Unfit == nil {
		obs.Unfit = &machine.Stall{Reason: machine.ReadFailed, Message: plaintext.Clip("cannot read the pods: " + p.podsDenied.Error()),
			Next: "let Handover list and watch pods, as its chart does; the handover then starts"}
	}
	// A standby whose watches were cut can have missed a whole handover, so what
	// it remembers is no better than a store.
	obs.AfterGap = !e.seen || p.term != nil && !p.DryRun && e.looked != p.term
}

func (p *pass) addPodNews() {
	for i, d := range p.objects.Slots {
		if d != nil {
			slot, news := &p.description.Slots[i], p.troubles.Of(new(d.Rollable(nil)))
			slot.Trouble, slot.Restart, slot.RestartsUnknown = workload.TroubleOf(news.First), news.Restart, news.Template == ""
		}
	}
}

// decide panics on a bug in the machine, which reconcile deals with like any other.
func (p *pass) decide() {
	p.observe()
	p.description.Check, p.description.Load = p.entry.checks.result(), p.entry.load.result()
	failpoint.Decide(p.key.Name)
	if p.decideWith(p.term != nil && !p.DryRun && p.limit() > 0); p.decision.State.Phase == machine.Queued && p.mayStart() {
		p.decideWith(false)
	}
	p.declare()
}

func (p *pass) decideWith(noRoom bool) {
	var err error
	p.description.NoRoom = noRoom
	if p.decision, err = handover.Decide(p.entry.state, p.description.Observation, p.now); err != nil {
		panic(err)
	}
}

// keep makes a decision the workload's state: stored first, then shown.
func (p *pass) keep() {
	e, d := p.entry, p.decision
	since := e.state.Since
	if !d.Forget {
		p.setState(p.key, e, d.State)
		p.save(p.key, e, d.Transitions)
	}
	e.seen, e.looked, e.generations = true, p.term, p.objects.Generations()
	if len(d.Actions) == 0 && p.change == nil {
		e.writeError = ""
	}
	p.metrics.Decided(d, since)
	p.noteRoom(p.key, d.State)
	p.announcer().decided(d)
	if d.Forget {
		p.forget(p.key, e)
		// The protection of a slot may have taken the name, and its place in the status, already.
		p.wakeProtections(p.objects.HPAs...)
		for _, name := range append(p.objects.Names[:], p.key.Name) {
			p.wakeGuard(p.key.Namespace, name)
		}
		return
	}
	p.show(cmp.Or(e.writeError, e.readError))
	p.watchPods()
	if server, query, found := p.objects.Check(p.description, d.State); found && d.Check != nil {
		p.announcer().startCheck(p.term.ctx, p.key, *d.Check, server, query)
	}
	p.measureLoad()
	// A right that is granted again shows in no watch that is still open.
	if p.objects.OwnerError != nil || e.readError != "" {
		p.queue.AddAfter(p.key, longestRetry)
	}
	if !d.Wake.IsZero() {
		p.queue.AddAfter(p.key, d.Wake.Sub(p.now))
	}
}

func (p *pass) watchPods() {
	var slots []*kube.Rollable
	if owner := p.description.Owner; p.entry.state.Handover != nil || owner != nil && owner.Rolling {
		for _, d := range p.objects.Existing() {
			slots = append(slots, new(d.Rollable(nil)))
		}
	}
	queue, key := p.queue, p.key
	p.cache.Pods.Watch(key.Namespace, key.String(), slots, func(old, now *kube.PodReport) {
		if old == nil || now == nil || old.Terminating() != now.Terminating() || old.Ended() != now.Ended() {
			queue.Add(key)
		}
	})
	p.followRestarts(key, p.entry, p.decision.WatchRestarts)
}

// watchOnly is the pass of a copy that may not write: it keeps up with releases,
// and in a dry run says what it would do.
func (p *pass) watchOnly() error {
	p.decide()
	e := p.entry
	if p.description.Released && (e.state.Handover == nil && len(p.decision.Actions) == 0 && p.change == nil || p.decision.Forget) {
		p.forget(p.key, e)
		return nil
	}
	p.cache.Pods.Forget(p.key.Namespace, p.key.String())
	p.followRestarts(p.key, e, "")
	e.load = nil
	p.setState(p.key, e, handover.Follow(e.state, p.description.Observation, p.now))
	e.seen = true
	p.save(p.key, e, nil)
	if p.DryRun {
		p.announceDryRun()
	}
	return nil
}
