package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/await"
)

func waitCommand(t *target) *cobra.Command {
	var g await.Goal
	var selection await.Selection
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "wait [KIND/NAME|WORKLOAD]... [-f FILE|-] [-l SELECTOR]",
		Short: "Wait until rollouts and handovers have ended, and say why one has failed",
		Long: `Wait for Deployments, StatefulSets, DaemonSets and Jobs: by name, by label, or all that a file has.
It fails with the first whose cause will not be cured by waiting and has lasted for --patience, and shows
that container's last lines. It needs no coordinator.

For a workload of two Deployments, wait until the replicas have moved and all pods are updated and available.
Where an operator edits the Deployments for you, give --image or --to, since it may not have begun.

A new pod that has no readiness probe, or has restarted, has to stay up for --patience.

Exit codes: 0 done; 1 stalled, held, rolled back, aborted, invalid settings, or pods that will not come;
2 error; 3 timed out.`,
		Example: `  helm get manifest shop | handover wait -f -
  kubectl set image deployment/green app=shop:v2 -n shop && handover wait web -n shop --timeout 20m
  handover wait demo-milvus-querynode --image milvusdb/milvus:v2.6.8
  handover wait deployment/api -n shop --patience 30s`,
		Annotations: verdicts,
		Args: func(command *cobra.Command, args []string) error {
			if len(args)+len(selection.Files) == 0 && selection.Selector == "" {
				return fmt.Errorf("name what to wait for, as in `%s deployment/web -n shop`, or give -f or -l", command.CommandPath())
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			ctx, cancel := commands.Within(command.Context(), timeout)
			defer cancel()
			c := t.view()
			if err := completePatience(command, c, &g.Patience); err != nil {
				return err
			}
			g.FailsEarly = command.Flags().Changed("patience") || g.Image != "" || g.Template != ""
			selection.Names, selection.Stdin = args, command.InOrStdin()
			return await.All(ctx, c, outputOf(command), selection, g)
		},
	}
	flags := command.Flags()
	flags.DurationVar(&timeout, "timeout", time.Hour, "Give up after this long; 0 is never")
	addPatience(command, &g.Patience)
	addNoLogs(command, &g.NoLogs)
	flags.StringArrayVarP(&selection.Files, "filename", "f", nil, "Wait for the objects of a file, a folder, or with - standard input; may be repeated")
	flags.StringVarP(&selection.Selector, "selector", "l", "", "Wait for the objects of the namespace that have these labels")
	flags.StringVar(&g.To, "to", "", "Also wait until this Deployment is the active one")
	flags.StringVar(&g.Template, "template", "", "With --to, fail unless the pod template that serves has this fingerprint, which --no-wait prints")
	flags.StringVar(&g.Image, "image", "", "Also wait until the active Deployment runs pods of this image")
	flags.BoolVar(&g.Settled, "settled", false, "Also wait until the autoscaler is as you wrote it, and the workload Steady")
	flags.Bool("drained", true, "End once the old Deployment is empty, which is the default")
	flags.BoolVar(&g.ThroughStalls, "through-stalls", false, "Keep waiting while the workload is stalled, held or otherwise blocked")
	return t.asksCoordinator(command)
}
