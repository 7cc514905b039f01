package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/await"
)

func waitCommand(t *target) *cobra.Command {
	var g await.Goal
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "wait WORKLOAD|deployment/NAME|statefulset/NAME",
		Short: "Wait until a handover or a rollout has ended",
		Long: `Wait until the coordinator has seen both Deployments as they are now, the replicas have moved,
and all pods of the active Deployment are updated and available.
Where an operator edits the Deployments for you, give --image or --to, since it may not have begun.

With deployment/NAME or statefulset/NAME, wait for that object's own rollout, and fail with the cause
once one that waiting will not cure has lasted for --patience. Neither form needs a coordinator to answer.
A new pod that has no readiness probe, or has restarted, has to stay up for --patience.

Exit codes: 0 done; 1 stalled, held, rolled back, aborted, invalid settings, or pods that will not come;
2 error; 3 timed out.`,
		Example: `  kubectl set image deployment/green app=shop:v2 -n shop && handover wait web -n shop --timeout 20m
  handover wait demo-milvus-querynode --image milvusdb/milvus:v2.6.8
  handover wait deployment/api -n shop --patience 30s`,
		Args: oneWorkload, Annotations: verdicts,
		RunE: func(command *cobra.Command, args []string) error {
			ctx, cancel := commands.Within(command.Context(), timeout)
			defer cancel()
			c := t.view()
			if err := completePatience(command, c, &g.Patience); err != nil {
				return err
			}
			g.FailsEarly = command.Flags().Changed("patience") || g.Image != "" || g.Template != ""
			o, err := c.Object(ctx, args[0])
			if err != nil {
				return err
			}
			return await.Object(ctx, c, outputOf(command), o, g)
		},
	}
	flags := command.Flags()
	flags.DurationVar(&timeout, "timeout", time.Hour, "Give up after this long; 0 is never")
	addPatience(command, &g.Patience)
	flags.StringVar(&g.To, "to", "", "Also wait until this Deployment is the active one")
	flags.StringVar(&g.Template, "template", "", "With --to, fail unless the pod template that serves has this fingerprint, which --no-wait prints")
	flags.StringVar(&g.Image, "image", "", "Also wait until the active Deployment runs pods of this image")
	flags.BoolVar(&g.Settled, "settled", false, "Also wait until the autoscaler is as you wrote it, and the workload Steady")
	flags.Bool("drained", true, "End once the old Deployment is empty, which is the default")
	flags.BoolVar(&g.ThroughStalls, "through-stalls", false, "Keep waiting while the workload is stalled, held or otherwise blocked")
	return t.asksCoordinator(command)
}
