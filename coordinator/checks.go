package coordinator

import (
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/handover-dev/handover/internal/clients/promcheck"
	"github.com/handover-dev/handover/internal/fsm/steps"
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

// startCheck runs the query that the decision asks for, unless one is under way.
func (p *pass) startCheck() {
	asked := p.decision.Check
	if asked == nil {
		return
	}
	if p.entry.checks == nil {
		p.entry.checks = &checks{}
	}
	server, query, found := p.objects.Check(p.description, p.decision.State)
	state, result, ctx := p.entry.checks, *asked, p.term.ctx
	if !found || !state.running.CompareAndSwap(false, true) {
		return
	}
	go func() {
		result.Verdict, result.Detail = promcheck.Run(ctx, server, query)
		result.Detail = plaintext.Clip(result.Detail)
		if p.metrics.Checked(result.Verdict); result.Verdict != state.result().Verdict {
			p.announcer().log(zerolog.InfoLevel).Str("verdict", string(result.Verdict)).Str("detail", result.Detail).Msg("checked")
		}
		state.latest.Store(&result)
		state.running.Store(false)
		p.queue.Add(p.key)
	}()
}
