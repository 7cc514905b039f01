package release

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/handovers/drift"
)

// Plan is one handover that has not begun. To has the template that it is going to get.
type Plan struct {
	From, To *appsv1.Deployment
	handover.Forecast
	// Quotas are those of the namespace, unless QuotaError says why they are unknown.
	Quotas     []corev1.ResourceQuota
	QuotaError error
}

// Lines words the plan. No line has a value from the environment.
func (p Plan) Lines() []string {
	lines := []string{fmt.Sprintf("Move %d replicas from %s to %s.", p.N, p.From.Name, p.To.Name)}
	add := func(title string, texts ...string) {
		for _, text := range texts {
			lines, title = append(lines, fmt.Sprintf("  %-12s%s", title, text)), ""
		}
	}
	add("Template:", orNone(drift.Difference(&p.From.Spec, &p.To.Spec), "no difference")...)
	add("Pods:", fmt.Sprintf("at most %d, and at least %d available", p.MostPods, p.FewestAvailable))
	add("Steps:", orNone(p.Steps, "none")...)
	add("Autoscaler:", p.autoscaling())
	add("Quota:", p.quota()...)
	if p.Obstacle != "" {
		add("Stalls:", p.Obstacle)
	}
	return lines
}

func orNone(texts []string, none string) []string {
	if len(texts) == 0 {
		return []string{none}
	}
	return texts
}

func (p Plan) autoscaling() string {
	if p.Autoscaler == "" {
		return "none"
	}
	text := fmt.Sprintf("%s is paused until %s is full", p.Autoscaler, p.To.Name)
	if p.Autoscaling != "paused" {
		text += ", while Handover follows a rise in load"
	}
	text += "; then it scales " + p.To.Name
	if p.N == 0 || p.Settle == "0s" {
		return text
	}
	return fmt.Sprintf("%s, with a minimum of %d for %s", text, p.N, p.Settle)
}

// PrintPlan is the output of a dry run. To has the template that it would get, and the forecast is from [handover.Observation.Forecast].
func PrintPlan(ctx context.Context, out commands.Output, client *kube.Client, from, to *appsv1.Deployment, forecast handover.Forecast) {
	plan := Plan{From: from, To: to, Forecast: forecast}
	quotas, err := client.Typed.CoreV1().ResourceQuotas(from.Namespace).List(ctx, metav1.ListOptions{})
	if plan.QuotaError = err; err == nil {
		plan.Quotas = quotas.Items
	}
	for _, line := range plan.Lines() {
		out.Say(line)
	}
	out.Say("This was a dry run. Nothing was written.")
}
