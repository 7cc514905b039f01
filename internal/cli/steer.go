package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands/steer"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/keys"
)

// steering makes the command for a verb.
func steering(t *target, command *cobra.Command, verb steer.Verb) *cobra.Command {
	command.Args = oneWorkload
	reason := command.Flags().String("reason", "", "Why, for the history and the Event")
	command.RunE = func(command *cobra.Command, args []string) error {
		c := t.view()
		return steer.Run(command.Context(), c, outputOf(command), c.One(args[0]), verb, *reason)
	}
	return t.asksCoordinator(command)
}

func switchCommand(t *target) *cobra.Command {
	var to string
	command := steering(t, &cobra.Command{
		Use:     "switch WORKLOAD --to DEPLOYMENT",
		Short:   "Move the replicas to one of a workload's Deployments",
		Long:    "Ask once for a handover. It is refused where " + keys.Active + " or an operator names the active slot.",
		Example: "  handover switch web --to green -n shop",
	}, func(ctx context.Context, p view.Pair, reason string) (string, error) {
		return steer.Switch(to)(ctx, p, reason)
	})
	command.Flags().StringVar(&to, "to", "", "The Deployment that gets the replicas")
	_ = command.MarkFlagRequired("to") // it is defined above
	return command
}

func holdCommand(t *target) *cobra.Command {
	return steering(t, &cobra.Command{
		Use:     "hold WORKLOAD",
		Short:   "Stop a handover where it is, with autoscaling live, and start no other",
		Example: `  handover hold web -n shop --reason "incident 42"`,
	}, steer.Hold)
}

func continueCommand(t *target) *cobra.Command {
	return steering(t, &cobra.Command{
		Use:     "continue WORKLOAD",
		Short:   "Lift a hold, approve a step, or try a stalled or rejected handover again now",
		Example: "  handover continue web -n shop",
	}, steer.Continue)
}

func abortCommand(t *target) *cobra.Command {
	return steering(t, &cobra.Command{
		Use:     "abort WORKLOAD",
		Short:   "Move the replicas back to where the handover took them from",
		Example: "  handover abort web -n shop",
	}, steer.Abort)
}
