package cli

import (
	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands/restore"
)

func restoreCommand(t *target) *cobra.Command {
	var options restore.Options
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
			c := t.view()
			return restore.Run(command.Context(), c, outputOf(command), c.Filter(optional(args)), options)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "Say what would be done, and write nothing")
	flags.BoolVar(&options.NoHold, "no-hold", false, "Leave no hold, because Handover no longer runs")
	flags.StringVar(&t.configFile, "config", "", "The coordinator's config file, to know the Deployments that its rules name")
	flags.StringVar(&options.Lease, "lease", "", "NAMESPACE/NAME of a coordinator's Lease: wait for it, hold it, and restore only that coordinator's handovers")
	flags.StringSliceVarP(&options.Namespaces, "namespace", "n", nil, "Namespaces to restore; all if none is named")
	flags.BoolP("all-namespaces", "A", false, "All namespaces, which is the default")
	return command
}
