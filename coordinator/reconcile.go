package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"time"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/handovers/declared"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/process/failpoint"
)

const (
	// writesPerPass keeps one workload from holding a worker for ever.
	writesPerPass = 8
	// adoptWindow is how long after a takeover the cache may still lack the last
	// leader's writes. A record that appears later is nobody's.
	adoptWindow = time.Minute
)

var errMoreToDo = errors.New("more to do")

// pass is one turn of a worker on one workload.
type pass struct {
	*coordinator
	key   workload.Key
	entry *entry
	term  *term
	// adopt stays as it was at the start until the API server has been read.
	adopt bool

	objects     workload.Objects
	description workload.Description
	decision    fsm.Decision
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
		return p.follow()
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

// drive decides on fresh reads and writes, until nothing is left to write.
func (p *pass) drive(ctx context.Context) error {
	for range writesPerPass {
		if err := p.refresh(ctx); err != nil {
			p.fail("cannot read the workload: " + err.Error())
			return err
		}
		p.decide()
		if p.entry.readError = p.objects.Problem(); p.entry.readError != "" && p.entry.state.Handover == nil && !p.description.Marked() {
			// Nothing is under way, so nothing has to be decided on what may be old.
			p.fail(p.entry.readError)
			return errors.New(p.entry.readError)
		}
		if p.decision.AddsPods() && !p.objects.PodsListed && p.description.ReadError == "" {
			continue
		}
		p.entry.verified, p.adopt = p.term, false
		p.keep()
		// A declared HPA comes first, but its failure holds up no handover.
		var err error
		if p.change != nil {
			failedBefore := p.entry.writeError != ""
			if err = p.applyDeclared(ctx); err == nil {
				continue
			} else if !kube.Denied(err) && !failedBefore {
				return err
			}
		}
		if len(p.decision.Actions) == 0 {
			return err
		}
		only := len(p.decision.Actions) == 1 && p.decision.Actions[0].Scale != nil
		// What follows a count is up to the controllers, whose writes bring the next pass.
		if err := p.act(ctx); err != nil || only {
			return err
		}
	}
	return errMoreToDo
}

func (p *pass) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	cached := p.catalog.Gather(p.key, p.entry.state)
	if made := p.entry.declaration.made; made != nil && !cached.Has(made) {
		cached.HPAs = append(cached.HPAs, made)
	} else {
		p.entry.declaration.made = nil
	}
	fresh, err := cached.Refresh(ctx, p.client, p.decision.AddsPods())
	if err == nil {
		p.objects = fresh
	}
	return err
}

func (p *pass) observe() {
	e := p.entry
	var jumped time.Duration
	p.now, jumped = p.clock.now()
	if jump := jumped - e.jumped; jump.Abs() >= smallestJump {
		e.jumped = jumped
		p.setState(p.key, e, e.state.Shift(jump))
	}
	p.description = p.objects.Describe()
	obs := &p.description.Observation
	obs.Coordinator, obs.Adopt, obs.WriteError = p.Name, p.adopt, e.writeError
	e.writer.Annotate(obs)
	// A standby whose watches were cut can have missed a whole handover, so what
	// it remembers is no better than a store.
	obs.AfterGap = !e.seen || p.term != nil && !p.DryRun && e.looked != p.term
}

// decide panics on a bug in the machine, which reconcile deals with like any other.
func (p *pass) decide() {
	var err error
	p.observe()
	p.description.Check = p.entry.checks.result()
	failpoint.Decide(p.key.Name)
	if p.decision, err = fsm.Decide(p.entry.state, p.description.Observation, p.now); err != nil {
		panic(err)
	}
	p.declare()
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
	p.announce()
	if d.Forget {
		p.forget(p.key, e)
		return
	}
	p.show(cmp.Or(e.writeError, e.readError))
	p.followPods()
	p.startCheck()
	// A right that is granted again shows in no watch that is still open.
	if p.objects.OwnerError != nil || e.readError != "" {
		p.queue.AddAfter(p.key, longestRetry)
	}
	if !d.Wake.IsZero() {
		p.queue.AddAfter(p.key, d.Wake.Sub(p.now))
	}
}

func (p *pass) followPods() {
	var slots [2]*kube.Deployment
	if owner := p.description.Owner; p.entry.state.Handover != nil || owner != nil && owner.Rolling {
		slots = p.objects.Slots
	}
	queue, key := p.queue, p.key
	p.cache.Pods.Follow(key.String(), slots, func() { queue.Add(key) })
}

// act makes one of the decision's writes.
func (p *pass) act(ctx context.Context) (err error) {
	for _, attempt := range p.entry.writer.Write(ctx, p.client, p.objects, p.decision.Actions) {
		now, _ := p.clock.now()
		p.setState(p.key, p.entry, attempt.After(p.entry.state, now))
		p.metrics.Wrote(attempt.Err)
		if err = attempt.Err; err != nil {
			p.failWrite(err)
			continue
		}
		p.entry.writeError = ""
		p.announceWrite(attempt.Action)
		// The others say whether the next read has to list pods.
		p.decision.Actions = slices.DeleteFunc(p.decision.Actions, func(a fsm.Action) bool { return a == attempt.Action })
	}
	return err
}

// follow is the pass of a copy that may not write: it keeps up with releases,
// and in a dry run says what it would do.
func (p *pass) follow() error {
	p.decide()
	e := p.entry
	if p.description.Released && (e.state.Handover == nil && len(p.decision.Actions) == 0 && p.change == nil || p.decision.Forget) {
		p.forget(p.key, e)
		return nil
	}
	p.cache.Pods.Forget(p.key.String())
	p.setState(p.key, e, fsm.Follow(e.state, p.description.Observation, p.now))
	e.seen = true
	p.save(p.key, e, nil)
	if p.DryRun {
		p.announceDryRun()
	}
	return nil
}
