package cli

import (
	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/twin"
	"github.com/handover-dev/handover/internal/commands/view"
)

func moveCommand(t *target) *cobra.Command {
	command := &cobra.Command{
		Use:   "move DEPLOYMENT --to DEPLOYMENT",
		Short: "Move the replicas and the autoscaler from one Deployment to another, once",
		Long: `Make one handover between two Deployments that are in no workload, for a rename, a new selector or a new node pool.
Afterwards the old one is empty, the autoscaler is on the new one, and neither has a label or annotation of Handover's.

It needs a running coordinator, and exits as ` + "`handover wait`" + ` does. If it ends early, run it again to finish,
or with the names swapped to go back.`,
		Example: "  handover move web --to storefront -n shop",
		Args:    oneDeployment,
	}
	target := command.Flags().String("to", "", "The Deployment that gets the replicas")
	_ = command.MarkFlagRequired("to") // it is defined above
	following(t, command, func(c *view.Cluster, args []string, options await.Options) error {
		from, fromErr := view.DeploymentName(args[0])
		to, toErr := view.DeploymentName(*target)
		if err := commands.AllOf(fromErr, toErr); err != nil {
			return err
		}
		return twin.RunMove(command.Context(), c, outputOf(command), view.Deployment(c.HomeNamespace(), from), to, options)
	}).ValidArgsFunction = cobra.NoFileCompletions
	return command
}
