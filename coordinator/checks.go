package coordinator

import (
	"context"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/handover-dev/handover/internal/clients/promcheck"
	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// checks is an entry's queries. They run beside the passes, so that a slow
// Prometheus holds up no write.
type checks struct {
	running atomic.Bool
	latest  atomic.Pointer[steps.Check]
}

func (c *checks) result() steps.Check {
	if c == nil || c.latest.Load() == nil {
		return steps.Check{}
	}
	return *c.latest.Load()
}

// startCheck runs a query that a decision has asked for, unless one is under way, and queues the key when it ends.
func (a announcer) startCheck(ctx context.Context, key workload.Key, result steps.Check, server config.Prometheus, query config.Check) {
	if a.entry.checks == nil {
		a.entry.checks = &checks{}
	}
	state := a.entry.checks
	if !state.running.CompareAndSwap(false, true) {
		return
	}
	go func() {
		result.Verdict, result.Detail = promcheck.Run(ctx, server, query)
		result.Detail = plaintext.Clip(result.Detail)
		if a.metrics.Checked(result.Verdict); result.Verdict != state.result().Verdict {
			a.log(zerolog.InfoLevel).Str("verdict", string(result.Verdict)).Str("detail", result.Detail).Msg("checked")
		}
		state.latest.Store(&result)
		state.running.Store(false)
		a.queue.Add(key)
	}()
}
