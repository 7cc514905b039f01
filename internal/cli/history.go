package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/fsm/machine"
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
			history, w, err := t.history(ctx, command, status.Filter(t.key(args)))
			if err != nil {
				return err
			}
			if w.IsProtection() {
				return write(command.OutOrStdout(), output, history, renderFreezes(history.Transitions))
			}
			return write(command.OutOrStdout(), output, history, renderHistory(history, w.Handover))
		},
	}
	command.Flags().VarP(&output, "output", "o", "json or yaml")
	return t.asksCoordinator(command)
}

// history also returns how the workload stands.
func (t *target) history(ctx context.Context, command *cobra.Command, filter status.Filter) (status.History, status.Workload, error) {
	var leaders remote.Leaders
	seen, err := t.look(ctx, &leaders, filter)
	if err != nil {
		return status.History{}, status.Workload{}, err
	}
	for _, notice := range seen.notices {
		warn(command, notice)
	}
	if len(seen.Workloads) == 0 {
		return status.History{}, status.Workload{}, seen.missing(filter)
	}
	w := seen.Workloads[0]
	if seen.cluster != nil {
		return status.History{Handovers: w.Handovers, Statements: w.Statements, Transitions: []machine.Transition{}}, w, nil
	}
	history, err := leaders.History(ctx, filter.Namespace, filter.Name)
	return history, w, err
}
