package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/output/text"
)

func historyCommand(t *target) *cobra.Command {
	var output format
	command := &cobra.Command{
		Use:     "history deployment/NAME|WORKLOAD",
		Short:   "List the last releases, with versions, outcome and cause",
		Example: "  handover history web -n shop",
		Args:    oneWorkload,
		RunE: func(command *cobra.Command, args []string) error {
			ctx, cancel := context.WithTimeout(command.Context(), commands.RequestTimeout)
			defer cancel()
			c := t.view()
			history, seen, err := c.History(ctx, c.WorkloadOf(ctx, args[0]))
			for _, notice := range seen.Notices {
				outputOf(command).Warn(notice)
			}
			if err != nil {
				return err
			}
			w := seen.Workloads[0]
			if w.IsProtection() {
				return write(command.OutOrStdout(), output, history, text.AutoscalerHistory(history.Transitions))
			}
			return write(command.OutOrStdout(), output, history, text.History(history, w.Handover))
		},
	}
	command.Flags().VarP(&output, "output", "o", "json or yaml")
	return t.asksCoordinator(command)
}
