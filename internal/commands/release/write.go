package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubewrite"
	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/handovers/drift"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
)

// try returns the idle slot as it would be with a template.
func (p *pair) try(ctx context.Context, template kube.Template) (kube.WholeDeployment, error) {
	next, err := tryTemplate(ctx, p.client, p.To.Deployment, template, p.Fit(template))
	return next, p.explain(err)
}

// tryTemplate has the API server judge a template, once it is fitted to the Deployment.
func tryTemplate(ctx context.Context, client *kube.Client, d *appsv1.Deployment, template, fitted kube.Template) (kube.WholeDeployment, error) {
	next, err := kubewrite.TryTemplate(ctx, client, d.Namespace, d.Name, fitted)
	// Only the cluster can tell a slip from a field that is newer than our libraries: it drops the first.
	unknown := template.NewerFields()
	if err == nil {
		kept := next.Template().NewerFields()
		unknown = slices.DeleteFunc(unknown, func(path string) bool { return slices.Contains(kept, path) })
	}
	switch {
	case err == nil && len(unknown) > 0:
		return next, fmt.Errorf("the template has the unknown field %.200q, which the cluster would drop", unknown[0])
	case apierrors.IsInvalid(err) && len(unknown) > 0:
		return next, fmt.Errorf("%w; it also has the unknown field %.200q", err, unknown[0])
	case kubewrite.Outdated(err):
		return next, exclusive.ErrChanged
	}
	return next, err
}

// start gives the idle slot its template, the request and the statement in one write.
func (p *pair) start(ctx context.Context, verb string, next kube.WholeDeployment, departure Departure, forecast handover.Forecast) (asked await.Asked, err error) {
	if err := cmp.Or(p.writes.Overtaken(), p.obstacle()); err != nil {
		return asked, err
	}
	if err := p.checkServices(ctx, next.Template()); err != nil {
		return asked, err
	}
	if *p.From.Spec.Replicas == 0 && forecast.N == 0 {
		p.out.Warn(fmt.Sprintf("Warning: %s has no replicas, so no pod tries the template before %s is active.", p.From.Name, p.To.Name))
	}
	if p.options.DryRun {
		if p.noAnswer != nil {
			p.out.Warn("The plan goes by annotations, built-in settings and --config, since " + p.noAnswer.Error() + ".")
		}
		PrintPlan(ctx, p.out, p.client, p.From.Deployment, next.Deployment, forecast)
		return asked, nil
	}
	changes := exclusive.Asking(p.subject.Statements, string(handover.Switch)+" "+p.To.Name, p.subject.Sign(ctx, verb, p.options.Reason))
	template, err := p.writes.WriteTemplate(ctx, p.To.Deployment, next.Template(), append(changes, p.Leaving(next.Template(), departure)))
	if err != nil {
		return asked, p.explain(err)
	}
	p.tell(fmt.Sprintf("%s to %s requested: %s", verb, p.To.Name, strings.Join(drift.Difference(&p.From.Spec, &next.Spec), ", ")))
	return await.Asked{Deployment: p.To.Name, Template: template}, nil
}

func (p *pair) checkServices(ctx context.Context, next kube.Template) error {
	services, err := p.client.Typed.CoreV1().Services(p.To.Namespace).List(ctx, metav1.ListOptions{})
	if err == nil {
		return p.CheckServices(services.Items, next)
	}
	// No Service can tell two templates apart that have the same labels and ports.
	if apierrors.IsForbidden(err) && p.LooksAlikeToServices(next) {
		return nil
	}
	return p.explain(err)
}

// join follows a handover that needs no write of ours, to a slot as it is now.
func (p *pair) join(slot kube.WholeDeployment, news string) (await.Asked, error) {
	p.tell(news)
	return await.Asked{Deployment: slot.Name, Template: Fingerprint(slot.Template())}, nil
}

func (p *pair) tell(news string) { p.out.Say(p.subject.Key.String() + ": " + news) }
