package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/output/status"
)

func historyCommand(t *target) *cobra.Command {
	var output format
	command := &cobra.Command{
		Use:     "history WORKLOAD",
		Short:   "List a workload's last handovers, with versions, outcome and cause",
		Example: "  handover history web -n shop",
		Args:    oneWorkload,
		RunE: func(command *cobra.Command, args []string) error {
			ctx, cancel := context.WithTimeout(command.Context(), requestTimeout)
			defer cancel()
			history, current, err := t.history(ctx, command, status.Filter(t.key(args)))
			if err != nil {
				return err
			}
			return write(command.OutOrStdout(), output, history, renderHistory(history, current))
		},
	}
	command.Flags().VarP(&output, "output", "o", "json or yaml")
	return t.asksCoordinator(command)
}

// history also returns the handover in flight, if there is one.
func (t *target) history(ctx context.Context, command *cobra.Command, filter status.Filter) (status.History, *status.Handover, error) {
	var leaders remote.Leaders
	seen, err := t.look(ctx, &leaders, filter)
	if err != nil {
		return status.History{}, nil, err
	}
	for _, notice := range seen.notices {
		warn(command, notice)
	}
	if len(seen.Workloads) == 0 {
		return status.History{}, nil, seen.missing(filter)
	}
	w := seen.Workloads[0]
	if seen.cluster != nil {
		return status.History{Handovers: w.Handovers, Statements: w.Statements, Transitions: []fsm.Transition{}}, w.Handover, nil
	}
	history, err := leaders.History(ctx, filter.Namespace, filter.Name)
	return history, w.Handover, err
}
