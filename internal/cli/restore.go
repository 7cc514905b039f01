package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/output/status"
)

type restoreFlags struct {
	standalone.RestoreOptions
	namespaces []string
	lease      string
}

func restoreCommand(t *target) *cobra.Command {
	options := restoreFlags{RestoreOptions: standalone.RestoreOptions{Patience: new(hiddenPatience), PassedOn: map[string]bool{}}}
	command := &cobra.Command{
		Use:   "restore [WORKLOAD]",
		Short: "Give every paused autoscaler back, with no coordinator",
		Long: `End each handover in flight where it stands, from the annotations in the cluster alone: scale the Deployment
with more available pods back up, point the autoscaler at it, and leave a hold so that Handover does not start again.
It covers all namespaces unless -n names some. The other Deployment keeps its pods.
It also ends protections, and pauses by hand.`,
		Example: `  handover restore --dry-run
  handover restore web -n shop

  # After removing Handover
  handover restore --no-hold --lease handover/handover`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if options.lease != "" {
				*options.Patience = 0
			}
			restore := func(ctx context.Context) error { return t.restore(ctx, command, args, options) }
			if options.lease == "" || options.DryRun {
				return restore(command.Context())
			}
			return t.holdingLease(command, options.lease, restore)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "Say what would be done, and write nothing")
	flags.BoolVar(&options.NoHold, "no-hold", false, "Leave no hold, because Handover no longer runs")
	flags.StringVar(&t.configFile, "config", "", "The coordinator's config file, to know the Deployments that its rules name")
	flags.StringVar(&options.lease, "lease", "", "NAMESPACE/NAME of a coordinator's Lease: wait for it, hold it, and restore only that coordinator's handovers")
	flags.StringSliceVarP(&options.namespaces, "namespace", "n", nil, "Namespaces to restore; all if none is named")
	flags.BoolP("all-namespaces", "A", false, "All namespaces, which is the default")
	return command
}

// restore goes on after a namespace that fails, since each has autoscalers of its own.
func (t *target) restore(ctx context.Context, command *cobra.Command, args []string, options restoreFlags) error {
	filter := t.filter(args)
	if filter.Namespace != "" || len(options.namespaces) == 0 {
		options.namespaces = []string{filter.Namespace}
	}
	var errs error
	inFlight := 0
	for _, filter.Namespace = range options.namespaces {
		found, err := t.restoreIn(ctx, command, filter, options)
		inFlight, errs = inFlight+found, allOf(errs, err)
	}
	if inFlight == 0 && errs == nil {
		say(command, "No handover is in flight.")
	}
	return errs
}

func (t *target) restoreIn(ctx context.Context, command *cobra.Command, filter status.Filter, options restoreFlags) (inFlight int, err error) {
	cluster, err := t.load(ctx, filter.Namespace, nil)
	if err != nil {
		return 0, err
	}
	var errs []error
	_, coordinator, _ := strings.Cut(options.lease, "/")
	for _, w := range cluster.Workloads(filter) {
		if !w.Marked() || coordinator != "" && w.LedByOther(coordinator) {
			continue
		}
		inFlight++
		prefix := w.Key.String() + ": "
		if options.DryRun {
			prefix += "would "
		}
		options.Did = func(step string) { say(command, prefix+step) }
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		err := w.Restore(ctx, options.RestoreOptions)
		cancel()
		switch {
		case err != nil:
			errs = append(errs, fmt.Errorf("%s: %w", w.Key, err))
		case w.Slots[1].Name == "":
			warn(command, w.Key.String()+": no label or config names its second Deployment, so no replicas were moved; check the count of "+w.Slots[0].Name)
		case !options.DryRun:
			say(command, prefix+"restored")
		}
	}
	held, err := restoreHeld(ctx, command, cluster.Protections(filter, true), options)
	return inFlight + held, allOf(append(errs, err)...)
}

// restoreHeld ends protections and pauses by hand.
func restoreHeld(ctx context.Context, command *cobra.Command, held []protected.Cluster, options restoreFlags) (found int, errs error) {
	_, coordinator, _ := strings.Cut(options.lease, "/")
	for _, one := range held {
		h := one.Objects.HPA
		if !protected.IsHeld(h) || coordinator != "" && workload.Autoscaler(h).FrozenByOther(coordinator) {
			continue
		}
		if found++; options.PassedOn[h.UID] {
			errs = allOf(errs, one.Unpause(ctx))
			continue
		}
		name := h.Namespace + "/" + one.Objects.Name
		prefix := name + ": "
		if options.DryRun {
			prefix += "would "
		}
		restore := protected.Command{Restore: true, DryRun: options.DryRun, Did: func(action machine.Action) { say(command, prefix+action.String()) }}
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		err := restore.Run(ctx, one)
		cancel()
		if err != nil {
			errs = allOf(errs, fmt.Errorf("%s: %w", name, err))
		} else if !options.DryRun {
			say(command, prefix+"restored")
		}
	}
	return found, errs
}
