package coordinator

import (
	"context"
	"sync"
	"time"

	"github.com/handover-dev/handover/internal/handovers/workload"
)

// reportingTime is how long after its patience a fault may take to be listed.
const reportingTime = 5 * time.Second

// firstPasses are the workloads that a term has yet to look at.
type firstPasses struct {
	mu   sync.Mutex
	left map[workload.Key]bool
	// over closes when none is left.
	over chan struct{}
}

func newFirstPasses(keys []workload.Key) *firstPasses {
	f := &firstPasses{left: map[workload.Key]bool{}, over: make(chan struct{})}
	for _, key := range keys {
		f.left[key] = true
	}
	if len(keys) == 0 {
		close(f.over)
	}
	return f
}

func (f *firstPasses) made(key workload.Key) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.left[key] {
		if delete(f.left, key); len(f.left) == 0 {
			f.left = nil
			close(f.over)
		}
	}
}

// catchUp marks the status as incomplete until each workload has had a pass, and a
// whole patience has gone by. No quicker sign will do: guards begin their patience
// anew in each term, and some faults, such as a fight, show only over time.
func (c *coordinator) catchUp(ctx context.Context, passes *firstPasses) {
	done := c.latest.CatchUp()
	go func() {
		defer done()
		select {
		case <-passes.over:
			sleep(ctx, c.catalog.Config().Guards.Wait()+reportingTime)
		case <-ctx.Done():
		}
	}()
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
