package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/view"
)

// following gives a command that starts a handover its flags, the ones that find a coordinator, and the exit codes of wait.
func following(t *target, command *cobra.Command, run func(c *view.Cluster, args []string, options await.Options) error) *cobra.Command {
	var options await.Options
	flags := command.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "Print the plan, and write nothing")
	flags.BoolVar(&options.NoWait, "no-wait", false, "Return once the handover has been asked for")
	flags.StringVar(&options.Reason, "reason", "", "Why, for the history and the Event")
	flags.DurationVar(&options.Timeout, "timeout", time.Hour, "Stop following after this long; 0 is never")
	addPatience(command, &options.Patience)
	addNoLogs(command, &options.NoLogs)
	command.Annotations = verdicts
	command.RunE = func(command *cobra.Command, args []string) error {
		c := t.view()
		if options.Timeout < 0 {
			return errors.New("--timeout cannot be negative")
		}
		if err := completePatience(command, c, &options.Patience); err != nil {
			return err
		}
		return run(c, args, options)
	}
	return t.asksCoordinator(command)
}

func addPatience(command *cobra.Command, patience *time.Duration) {
	command.Flags().DurationVar(patience, "patience", time.Minute,
		"How long a cause that waiting will not cure, such as a bad image, may last, and how long a new pod with no readiness probe, or with a restart, has to stay up")
}

// completePatience takes that of --config unless the flag is given.
func completePatience(command *cobra.Command, c *view.Cluster, patience *time.Duration) error {
	cfg, err := c.Config()
	switch {
	case err != nil:
		return err
	case *patience < 0:
		return errors.New("--patience cannot be negative")
	case !command.Flags().Changed("patience"):
		*patience = cfg.Guards.Wait()
	}
	return nil
}
