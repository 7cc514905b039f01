package await

import (
	"context"
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/output/status"
)

// Options are those of a command that starts a handover and follows it.
type Options struct {
	// DryRun prints the plan and writes nothing. NoWait returns once the handover has been asked for.
	DryRun, NoWait bool
	// Reason goes into the history and the Event.
	Reason string
	// Timeout is zero for never. Patience and NoLogs are those of [Goal].
	Timeout, Patience time.Duration
	NoLogs            bool
}

// Asked is what a command has asked for: one Deployment to serve, with the template of that fingerprint.
type Asked struct {
	Deployment, Template string
	// Settled is that of [Goal].
	Settled bool
}

// Follow prints a workload's progress until what was asked for serves and the other Deployment is empty. Call it after the write that asks for that.
func (o Options) Follow(ctx context.Context, c *view.Cluster, out commands.Output, filter status.Filter, asked Asked) error {
	if o.NoWait {
		out.Say(fmt.Sprintf("To follow it: `handover wait %s -n %s --to %s --template %s`", filter.Name, filter.Namespace, asked.Deployment, asked.Template))
		return nil
	}
	ctx, cancel := commands.Within(ctx, o.Timeout)
	defer cancel()
	return Workload(ctx, c, out, filter, Goal{To: asked.Deployment, Template: asked.Template, Settled: asked.Settled, FailsEarly: true, Patience: o.Patience, NoLogs: o.NoLogs})
}
