package coordinator

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/workload"
)

// room keeps one term's handovers within maxConcurrent.
type room struct {
	mu    sync.Mutex
	taken map[workload.Key]bool
	// line has since when each workload is queued.
	line map[workload.Key]time.Time
}

func newRoom() *room {
	return &room{taken: map[workload.Key]bool{}, line: map[workload.Key]time.Time{}}
}

// next returns those whose turn it is. The caller holds the lock.
func (r *room) next(limit int) []workload.Key {
	if len(r.taken) >= limit {
		return nil
	}
	line := slices.SortedFunc(maps.Keys(r.line), func(a, b workload.Key) int {
		return cmp.Or(r.line[a].Compare(r.line[b]), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return line[:min(len(line), limit-len(r.taken))]
}

// enter takes a place if it is the workload's turn, and else puts it in line.
func (r *room) enter(key workload.Key, since time.Time, limit int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.taken[key] {
		return true
	}
	if r.line[key] = since; !slices.Contains(r.next(limit), key) {
		return false
	}
	delete(r.line, key)
	r.taken[key] = true
	return true
}

// note follows a workload's state, and returns those whose turn has come by that.
func (r *room) note(key workload.Key, state machine.State, limit int) []workload.Key {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := len(r.taken) + len(r.line)
	delete(r.taken, key)
	delete(r.line, key)
	// One that only settles keeps its place, since a new release turns it around with no wait.
	if state.Handover != nil {
		r.taken[key] = true
	} else if state.Phase == machine.Queued {
		r.line[key] = state.Since
	}
	if len(r.taken)+len(r.line) >= before {
		return nil
	}
	return r.next(limit)
}

// limit is zero if there is none.
func (c *coordinator) limit() int {
	if most := c.catalog.Config().MaxConcurrent; most != nil {
		return int(*most)
	}
	return 0
}

// mayStart asks for a place. None is given before the term knows what the last leader has left in flight.
func (p *pass) mayStart() bool {
	select {
	case <-p.term.first.over:
		return p.term.room.enter(p.key, p.decision.State.Since, p.limit())
	default:
		p.queue.AddAfter(p.key, time.Second)
		return false
	}
}

func (c *coordinator) noteRoom(key workload.Key, state machine.State) {
	if c.term != nil {
		c.enqueue(c.term.room.note(key, state, c.limit())...)
	}
}
