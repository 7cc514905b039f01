// Package restore is `handover restore`, the last resort. It needs no coordinator and no store.
package restore

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// Options say what to restore.
type Options struct {
	// DryRun says what would be done. NoHold is for when no coordinator will run again.
	DryRun, NoHold bool
	// Namespaces count if the filter has none. With neither, all are restored.
	Namespaces []string
	// Lease is NAMESPACE/NAME of a coordinator's. It is held meanwhile, and only that coordinator's work is ended.
	Lease string
}

// run is one run of the command.
type run struct {
	standalone.RestoreOptions
	cluster *view.Cluster
	out     commands.Output
	// coordinator is the name of the one whose work is ended, or empty for any.
	coordinator string
}

// Run ends each handover, guarded rollout, protection and pause where it stands, and gives the autoscalers back.
func Run(ctx context.Context, c *view.Cluster, out commands.Output, filter status.Filter, options Options) error {
	r := run{cluster: c, out: out, RestoreOptions: standalone.RestoreOptions{
		DryRun: options.DryRun, NoHold: options.NoHold, Patience: new(commands.UnseenCoordinatorPatience), PassedOn: map[string]bool{},
	}}
	if filter.Namespace != "" || len(options.Namespaces) == 0 {
		options.Namespaces = []string{filter.Namespace}
	}
	restore := func(ctx context.Context) error { return r.restore(ctx, options.Namespaces, filter.Name) }
	if options.Lease != "" {
		_, r.coordinator, _ = strings.Cut(options.Lease, "/")
		*r.Patience = 0
	}
	if options.Lease == "" || options.DryRun {
		return restore(ctx)
	}
	return holdingLease(ctx, c, out, options.Lease, restore)
}

// restore goes on after a namespace that fails, since each has autoscalers of its own.
func (r *run) restore(ctx context.Context, namespaces []string, name string) error {
	var errs error
	inFlight := 0
	for _, namespace := range namespaces {
		found, err := r.restoreIn(ctx, status.Filter{Namespace: namespace, Name: name})
		inFlight, errs = inFlight+found, commands.AllOf(errs, err)
	}
	if inFlight == 0 && errs == nil {
		r.out.Say("No handover is in flight.")
	}
	return errs
}

func (r *run) restoreIn(ctx context.Context, filter status.Filter) (inFlight int, err error) {
	cluster, err := r.cluster.Load(ctx, filter.Namespace, nil)
	if err != nil {
		return 0, err
	}
	var errs []error
	for _, w := range cluster.Workloads(filter) {
		if !w.Marked() || r.coordinator != "" && w.LedByOther(r.coordinator) {
			continue
		}
		inFlight++
		prefix := w.Key.String() + ": "
		if r.DryRun {
			prefix += "would "
		}
		r.Did = func(step string) { r.out.Say(prefix + step) }
		ctx, cancel := context.WithTimeout(ctx, commands.RequestTimeout)
		err := w.Restore(ctx, r.RestoreOptions)
		cancel()
		switch {
		case err != nil:
			errs = append(errs, fmt.Errorf("%s: %w", w.Key, err))
		case w.Slots[1].Name == "":
			r.out.Warn(w.Key.String() + ": no label or config names its second Deployment, so no replicas were moved; check the count of " + w.Slots[0].Name)
		case !r.DryRun:
			r.out.Say(prefix + "restored")
		}
	}
	guards, guardErr := r.restoreGuarded(ctx, cluster.Guarded(filter))
	held, err := r.restoreHeld(ctx, cluster.Protections(filter, true))
	return inFlight + guards + held, commands.AllOf(append(errs, guardErr, err)...)
}

// restoreGuarded gives Deployments their own strategy back, so that Kubernetes alone finishes their rollouts.
func (r *run) restoreGuarded(ctx context.Context, all []guarded.Cluster) (found int, errs error) {
	for _, one := range all {
		d := one.Objects.Deployment
		if d.Annotations[keys.Rollout] == "" || r.coordinator != "" && one.Objects.Record().Coordinator != r.coordinator {
			continue
		}
		found++
		name := d.Namespace + "/" + one.Objects.Name
		prefix := name + ": "
		if r.DryRun {
			prefix += "would "
		}
		restore := guarded.Restore{DryRun: r.DryRun, Did: func(action machine.Action) { r.out.Say(prefix + action.String()) }}
		if !r.NoHold {
			restore.Hold = record.HoldByRestore + " at " + time.Now().UTC().Format(time.RFC3339)
		}
		ctx, cancel := context.WithTimeout(ctx, 2*commands.RequestTimeout)
		stillPaused, err := restore.Run(ctx, one)
		cancel()
		switch {
		case err != nil:
			errs = commands.AllOf(errs, fmt.Errorf("%s: %w", name, err))
		case stillPaused != "":
			r.out.Warn(name + " stays paused, or a rejected version would go out: " + stillPaused)
		case !r.DryRun:
			r.out.Say(prefix + "restored")
		}
	}
	return found, errs
}

// restoreHeld ends protections and pauses by hand.
func (r *run) restoreHeld(ctx context.Context, held []protected.Cluster) (found int, errs error) {
	for _, one := range held {
		h := one.Objects.HPA
		if !protected.IsHeld(h) || r.coordinator != "" && workload.Autoscaler(h).FrozenByOther(r.coordinator) {
			continue
		}
		if found++; r.PassedOn[h.UID] {
			errs = commands.AllOf(errs, one.Unpause(ctx))
			continue
		}
		name := h.Namespace + "/" + one.Objects.Name
		prefix := name + ": "
		if r.DryRun {
			prefix += "would "
		}
		restore := protected.Command{Restore: true, DryRun: r.DryRun, Did: func(action machine.Action) { r.out.Say(prefix + action.String()) }}
		ctx, cancel := context.WithTimeout(ctx, commands.RequestTimeout)
		err := restore.Run(ctx, one)
		cancel()
		if err != nil {
			errs = commands.AllOf(errs, fmt.Errorf("%s: %w", name, err))
		} else if !r.DryRun {
			r.out.Say(prefix + "restored")
		}
	}
	return found, errs
}
