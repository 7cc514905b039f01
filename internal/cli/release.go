package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/release"
	"github.com/handover-dev/handover/internal/commands/view"
)

func releaseCommand(t *target) *cobra.Command {
	var request release.Request
	var file string
	var restart bool
	command := &cobra.Command{
		Use:   "release deployment/NAME|WORKLOAD [--image [CONTAINER=]IMAGE] [--env KEY=VALUE] [-f FILE] [--restart]",
		Short: "Release a new version, and follow it to its verdict",
		Long: `For a guarded Deployment, change its pod template and follow the rollout.
For a pair, copy the active slot's pod template to the idle slot, apply the change, and hand the replicas over.
It returns once the old slot is empty. If it is interrupted, run it again: it follows the same release.

Exit codes: 0 done; 1 stalled, held, rolled back, aborted, or pods that will not come; 2 refused, or an error; 3 timed out.`,
		Example: `  handover release web -n shop --image shop:2 --reason "ticket 42"
  handover release web -n shop --env MODE=fast --dry-run
  helm template ./chart | handover release web -n shop -f -`,
		Args: oneWorkload,
	}
	flags := command.Flags()
	flags.StringArrayVar(&request.Images, "image", nil, "A new image, as [CONTAINER=]IMAGE; may be repeated")
	flags.StringArrayVar(&request.Env, "env", nil, "A variable for all containers, as KEY=VALUE, or KEY- to remove it; may be repeated")
	flags.StringVarP(&file, "filename", "f", "", "Take the whole pod template from the workload's Deployment in this file; - is standard input")
	flags.BoolVar(&restart, "restart", false, "Replace the pods even if nothing else changes")
	return following(t, command, func(c *view.Cluster, args []string, options await.Options) error {
		if len(request.Images)+len(request.Env) == 0 && file == "" && !restart {
			return errors.New("say what to release: --image, --env, -f or --restart")
		}
		if restart {
			request.Restart = time.Now().UTC().Format(time.RFC3339Nano)
		}
		workload := c.One(args[0])
		if file != "" {
			manifests, err := release.ReadFile(file, command.InOrStdin(), workload.Namespace)
			if err != nil {
				return err
			}
			request.File = &manifests
		}
		return release.Run(command.Context(), c, outputOf(command), workload, request, options)
	})
}
