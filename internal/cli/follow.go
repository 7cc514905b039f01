package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/handovers/twin"
	"github.com/handover-dev/handover/internal/output/status"
)

// following holds the flags of a verb that starts a handover and follows it.
type following struct {
	dryRun, noWait    bool
	reason            string
	timeout, patience time.Duration
}

// follows gives a verb those flags, the ones that find a coordinator, and the exit codes of wait.
func (t *target) follows(command *cobra.Command) *following {
	f, flags := &following{}, command.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "Print the plan, and write nothing")
	flags.BoolVar(&f.noWait, "no-wait", false, "Return once the handover has been asked for")
	flags.StringVar(&f.reason, "reason", "", "Why, for the history and the Event")
	flags.DurationVar(&f.timeout, "timeout", time.Hour, "Stop following after this long; 0 is never")
	addPatience(command, &f.patience)
	command.PreRunE = func(command *cobra.Command, _ []string) error { return t.completePatience(command, &f.patience) }
	command.Annotations = verdicts
	t.asksCoordinator(command)
	return f
}

func addPatience(command *cobra.Command, patience *time.Duration) {
	command.Flags().DurationVar(patience, "patience", time.Minute,
		"How long a cause that waiting will not cure, such as a bad image, may last, and how long a new pod with no readiness probe, or with a restart, has to stay up")
}

// completePatience takes that of --config unless the flag is given.
func (t *target) completePatience(command *cobra.Command, patience *time.Duration) error {
	cfg, err := t.config()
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

// serving is what a command has asked for: one Deployment to serve, with the template of that fingerprint.
type serving struct{ slot, template string }

// follow prints a workload's progress until what was asked for serves and the other slot is empty. Call it after the write that asks for that.
// With toTheEnd it also waits for the handover's records to go.
func (t *target) follow(command *cobra.Command, f *following, filter status.Filter, asked serving, toTheEnd bool) error {
	if f.noWait {
		say(command, fmt.Sprintf("To follow it: `handover wait %s -n %s --to %s --template %s`", filter.Name, filter.Namespace, asked.slot, asked.template))
		return nil
	}
	defer f.bound(command)()
	ctx := command.Context()
	return timedOut(ctx, t.wait(ctx, command, filter, goal{to: asked.slot, template: asked.template, settled: toTheEnd, failsEarly: true, patience: f.patience}))
}

// bound lets --timeout cover the rest of a command. The caller defers the result.
func (f *following) bound(command *cobra.Command) (lift func()) {
	whole := command.Context()
	if f.timeout <= 0 {
		return func() {}
	}
	ctx, cancel := context.WithTimeout(whole, f.timeout)
	command.SetContext(ctx)
	return func() {
		cancel()
		command.SetContext(whole)
	}
}

// overtakenIsFailure gives exit code 1 to a command whose handover was made, and did not last.
func overtakenIsFailure(err error) error {
	if errors.Is(err, twin.ErrOvertaken) {
		return exit{exitFailed, err}
	}
	return err
}
