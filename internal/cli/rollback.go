package cli

import (
	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/release"
	"github.com/handover-dev/handover/internal/commands/view"
)

func rollbackCommand(t *target) *cobra.Command {
	command := &cobra.Command{
		Use:   "rollback deployment/NAME|WORKLOAD",
		Short: "Undo the last release, and follow that to its end",
		Long: `Return to the last version that served before the last release, and never to a rejected one.
A release that is still under way is turned back. Once a release has been undone, running this
again moves nothing, unless you give --further. The exit codes are those of release.`,
		Example: `  handover rollback web -n shop --reason "incident 42"`,
		Args:    oneWorkload,
	}
	further := command.Flags().Bool("further", false, "If the last release is undone already, go back one more version")
	return following(t, command, func(c *view.Cluster, args []string, options await.Options) error {
		return release.Rollback(command.Context(), c, outputOf(command), c.One(args[0]), *further, options)
	})
}
