package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands/pause"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func pauseCommand(t *target) *cobra.Command {
	var asked record.Pause
	var length time.Duration
	command := t.asksCoordinator(&cobra.Command{
		Use:   "pause OBJECT",
		Short: "Keep an HPA or a ScaledObject from scaling, for a time",
		Long: `Keep an autoscaler from scaling until the time is up. OBJECT is hpa/NAME or scaledobject/NAME,
or what it scales: deployment/NAME, statefulset/NAME or a workload. It still keeps the count within its bounds.
A second pause takes the place of the first.`,
		Example: `  handover pause hpa/web -n shop --for 2h --reason "database migration"
  handover pause deployment/web -n shop --only down`,
		PreRunE: func(*cobra.Command, []string) error {
			switch {
			case length < time.Second || length > record.LongestPause:
				return fmt.Errorf("--for must be between 1s and %.0fh, since a pause always expires", record.LongestPause.Hours())
			case asked.Only != "" && asked.Only != "up" && asked.Only != "down":
				return fmt.Errorf("--only takes up or down, not %q", asked.Only)
			}
			return nil
		},
		Args: oneObject,
		RunE: func(command *cobra.Command, args []string) error {
			return pause.Begin(command.Context(), t.view(), outputOf(command), args[0], asked, length)
		},
	})
	flags := command.Flags()
	flags.DurationVar(&length, "for", time.Hour, "How long")
	flags.StringVar(&asked.Only, "only", "", "up or down, to stop just that direction")
	flags.StringVar(&asked.Reason, "reason", "", "Shown in status")
	return command
}

func resumeCommand(t *target) *cobra.Command {
	return t.asksCoordinator(&cobra.Command{
		Use:     "resume OBJECT",
		Short:   "End a pause that `handover pause` began",
		Example: "  handover resume hpa/web -n shop",
		Args:    oneObject,
		RunE: func(command *cobra.Command, args []string) error {
			return pause.End(command.Context(), t.view(), outputOf(command), args[0])
		},
	})
}

func oneObject(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one object, as in `%s hpa/web -n shop`", command.CommandPath())
	}
	return nil
}
