package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands/explain"
)

func explainCommand(t *target) *cobra.Command {
	var output format
	var noLogs bool
	command := &cobra.Command{
		Use:   "explain [OBJECT]",
		Short: "Say what is stuck, why, and what to type",
		Long: `Tell the story of one object: what is rolling from what to what, what blocks it, what its autoscaler
is doing, and the next command. OBJECT is a workload, or deployment/, statefulset/, daemonset/, job/, hpa/ or scaledobject/NAME.
With none, list all that is wrong, in all namespaces unless -n names one. It needs no coordinator.`,
		Example: `  handover explain
  handover explain deployment/api -n shop
  handover explain web -n shop -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var e explain.Explanation
			var err error
			if len(args) == 0 {
				e, err = explain.All(command.Context(), t.view(), noLogs)
			} else {
				e, err = explain.One(command.Context(), t.view(), args[0], noLogs)
			}
			if err != nil {
				return err
			}
			return write(command.OutOrStdout(), output, e, e.Text(time.Now()))
		},
	}
	command.Flags().VarP(&output, "output", "o", "json or yaml")
	command.Flags().BoolP("all-namespaces", "A", false, "All namespaces, which is the default")
	addNoLogs(command, &noLogs)
	return t.asksCoordinator(command)
}

func addNoLogs(command *cobra.Command, noLogs *bool) {
	command.Flags().BoolVar(noLogs, "no-logs", false, "Leave out the last lines of a container that fails")
}
