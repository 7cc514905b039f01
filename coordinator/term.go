package coordinator

import (
	"context"
	"time"
)

// term is one stretch of leadership.
type term struct {
	ctx   context.Context
	began time.Time
	first *firstPasses
	room  *room
}

// lead acts until ctx ends, and returns when no pass can write any more.
func (c *coordinator) lead(ctx context.Context, startWorkers func()) {
	remaining := func() time.Duration { return requestTimeout }
	if c.election != nil {
		remaining = c.election.Remaining
	}
	if !c.DryRun {
		c.fence.remaining.Store(&remaining)
	}
	keys := c.catalog.Keys()
	t := &term{ctx: ctx, began: time.Now(), first: newFirstPasses(keys), room: newRoom()}
	c.catchUp(ctx, t.first)
	c.setTerm(t)
	c.Log.Info().Bool("dryRun", c.DryRun).Msg("leading")
	startWorkers()
	c.enqueue(keys...)
	c.enqueueAll()
	<-ctx.Done()
	c.fence.remaining.Store(nil)
	c.latest.Remember(time.Now())
	c.setTerm(nil)
	c.Log.Info().Msg("no longer leading")
	c.enqueueAll()
}

func (c *coordinator) setTerm(t *term) {
	c.termMu.Lock()
	defer c.termMu.Unlock()
	c.term = t
	c.latest.SetLeader(t != nil)
}

func (c *coordinator) currentTerm() *term {
	c.termMu.RLock()
	defer c.termMu.RUnlock()
	return c.term
}

// whileLeading calls work if this copy leads, and keeps the term from being over until that returns.
func (c *coordinator) whileLeading(work func(term context.Context)) {
	c.termMu.RLock()
	defer c.termMu.RUnlock()
	if c.term != nil && c.term.ctx.Err() == nil {
		work(c.term.ctx)
	}
}
