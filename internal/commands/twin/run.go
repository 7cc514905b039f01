package twin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// run is one run of init, init --undo or move.
type run struct {
	Namespace
	await.Options
	cluster *view.Cluster
	out     commands.Output
}

// start bounds a command by its timeout, and begins its error with the Deployment that it concerns.
func start(ctx context.Context, c *view.Cluster, out commands.Output, d view.Object, options await.Options, writes exclusive.Command, do func(context.Context, run) error) (err error) {
	if writes.Client, err = c.Client(); err != nil {
		return err
	}
	ctx, cancel := commands.Within(ctx, options.Timeout)
	defer cancel()
	if err := do(ctx, run{Namespace{Client: writes.Client, Name: d.Namespace, Command: &writes}, options, c, out}); err != nil {
		return fmt.Errorf("%s/%s: %w", d.Namespace, d.Name, writes.Client.Explain(err))
	}
	return nil
}

// refuseRuled refuses Deployments that the coordinator's config has put in a workload, since that beats a label.
func refuseRuled(known status.List, deployments ...string) error {
	for _, w := range known.Workloads {
		for _, slot := range w.Slots {
			if (w.Source == string(workload.FromRule) || w.Source == string(workload.FromMilvus)) && slices.Contains(deployments, slot.Name) {
				return fmt.Errorf("the coordinator's config already has %s in the workload %s; see `handover status %s -n %s`", slot.Name, w.Name, w.Name, w.Namespace)
			}
		}
	}
	return nil
}

func refuseDeclared(w standalone.Workload) error {
	if w.Named != "" {
		return fmt.Errorf("%s is declared active by the annotation %s; remove that first", w.Named, keys.Active)
	}
	return nil
}

func needsCoordinator(cause error) error {
	// Not wrapped: a coordinator that cannot be reached would be explained as a cluster that cannot.
	return fmt.Errorf("only a running coordinator moves replicas, and %s; start one as docs/install.md says, or name it with --address. Nothing was changed", cause.Error())
}

// lastForecast is that of a handover after which there is no workload.
func lastForecast(f handover.Forecast, p Pair) handover.Forecast {
	if p.Annotation(keys.Settle) == "" {
		f.Settle = "0s"
	}
	return f
}

// overtakenIsFailure gives exit code 1 to a command whose handover was made, and did not last.
func overtakenIsFailure(err error) error {
	if errors.Is(err, ErrOvertaken) {
		return commands.Failed(err)
	}
	return err
}
