package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands/steer"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/keys"
)

// steering makes the command for a verb. Guarded is nil if it is only for pairs.
func steering(t *target, command *cobra.Command, verb steer.Verb, guarded steer.GuardedVerb) *cobra.Command {
	command.Args = oneWorkload
	reason := command.Flags().String("reason", "", "Why, for the history and the Event")
	command.RunE = func(command *cobra.Command, args []string) error {
		c := t.view()
		if guarded != nil {
			if g, err := c.Guarded(command.Context(), c.One(args[0])); err != nil {
				return err
			} else if g != nil {
				return steer.RunGuarded(command.Context(), c, outputOf(command), g, guarded, command.Name(), *reason)
			}
		}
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
	}, nil)
	command.Flags().StringVar(&to, "to", "", "The Deployment that gets the replicas")
	_ = command.MarkFlagRequired("to") // it is defined above
	return command
}

func holdCommand(t *target) *cobra.Command {
	return steering(t, &cobra.Command{
		Use:     "hold deployment/NAME|WORKLOAD",
		Short:   "Stop a release where it is, with autoscaling live, and hold the next too",
		Example: `  handover hold web -n shop --reason "incident 42"`,
	}, steer.Hold, steer.HoldGuarded)
}

func continueCommand(t *target) *cobra.Command {
	return steering(t, &cobra.Command{
		Use:     "continue deployment/NAME|WORKLOAD",
		Short:   "Lift a hold, approve a step, or try a stalled or rejected release again now",
		Example: "  handover continue web -n shop",
	}, steer.Continue, steer.ContinueGuarded)
}

func abortCommand(t *target) *cobra.Command {
	return steering(t, &cobra.Command{
		Use:     "abort deployment/NAME|WORKLOAD",
		Short:   "Turn back the release that is under way",
		Example: "  handover abort web -n shop",
	}, steer.Abort, steer.AbortGuarded)
}
