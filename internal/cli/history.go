package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/output/status"
)

func historyCommand(t *target) *cobra.Command {
	var output format
	command := &cobra.Command{
		Use:     "history WORKLOAD",
		Short:   "List a workload's last transitions, with time, cause and counts",
		Example: "  handover history web -n shop",
		Args:    oneWorkload,
		RunE: func(command *cobra.Command, args []string) error {
			ctx, cancel := context.WithTimeout(command.Context(), requestTimeout)
			defer cancel()
			filter := status.Filter(t.key(args))
			leaders, err := t.leaders(ctx)
			if err != nil {
				return err
			}
			if list, err := leaders.List(ctx, filter); err != nil {
				return err
			} else if len(list.Workloads) == 0 {
				return notFound(filter)
			}
			history, err := leaders.History(ctx, filter.Namespace, filter.Name)
			if err != nil {
				return err
			}
			return write(command.OutOrStdout(), output, history, renderHistory(history))
		},
	}
	command.Flags().VarP(&output, "output", "o", "json or yaml")
	return t.asksCoordinator(command)
}
