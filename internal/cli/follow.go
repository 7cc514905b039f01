package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/output/status"
)

// following holds the flags of a verb that starts a handover and follows it.
type following struct {
	dryRun, noWait bool
	reason         string
	timeout        time.Duration
}

// follows gives a verb those flags, the ones that find a coordinator, and the exit codes of wait.
func (t *target) follows(command *cobra.Command) *following {
	f, flags := &following{}, command.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "Print the plan, and write nothing")
	flags.BoolVar(&f.noWait, "no-wait", false, "Return once the handover has been asked for")
	flags.StringVar(&f.reason, "reason", "", "Why, for the history and the Event")
	flags.DurationVar(&f.timeout, "timeout", time.Hour, "Stop following after this long; 0 is never")
	command.Annotations = verdicts
	t.asksCoordinator(command)
	return f
}

// follow prints a workload's progress until a slot has the replicas and its twin is empty. Call it after the write that asks for that.
func (t *target) follow(command *cobra.Command, f *following, filter status.Filter, slot string) error {
	if f.noWait {
		say(command, fmt.Sprintf("To follow it: `handover wait %s -n %s --to %s --drained`", filter.Name, filter.Namespace, slot))
		return nil
	}
	cfg, err := t.config()
	if err != nil {
		return err
	}
	ctx := command.Context()
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.timeout)
		defer cancel()
	}
	return timedOut(ctx, t.wait(ctx, command, filter, goal{to: slot, drained: true, failsEarly: true, patience: cfg.Guards.Wait()}))
}
