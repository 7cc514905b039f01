package cli

import (
	"context"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/handovers/releasing"
)

// printPlan is the output of a dry run. To has the template that it would get, and the forecast is from [handover.Observation.Forecast].
func printPlan(ctx context.Context, command *cobra.Command, client *kube.Client, from, to *appsv1.Deployment, forecast handover.Forecast) {
	plan := releasing.Plan{From: from, To: to, Forecast: forecast}
	quotas, err := client.Typed.CoreV1().ResourceQuotas(from.Namespace).List(ctx, metav1.ListOptions{})
	if plan.QuotaError = err; err == nil {
		plan.Quotas = quotas.Items
	}
	for _, line := range plan.Lines() {
		say(command, line)
	}
	say(command, "This was a dry run. Nothing was written.")
}
