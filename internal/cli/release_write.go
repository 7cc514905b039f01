package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/handovers/releasing"
)

// try returns the idle slot as it would be with a template. The API server fills in its
// defaults, and judges the template and the caller's rights, but stores nothing.
func (p *pair) try(ctx context.Context, template *corev1.PodTemplateSpec) (*appsv1.Deployment, error) {
	return p.patch(ctx, []string{metav1.DryRunAll}, templateEdit(p.Fit(template)))
}

// start gives the idle slot its template, the request and the statement in one write, which holds only if the slot is as it was read.
func (p *pair) start(ctx context.Context, verb string, next *appsv1.Deployment, forecast fsm.Forecast) (slot string, err error) {
	if err := p.obstacle(); err != nil {
		return "", err
	}
	if *p.From.Spec.Replicas == 0 && forecast.N == 0 {
		warn(p.command, fmt.Sprintf("Warning: %s has no replicas, so no pod tries the template before %s is active.", p.From.Name, p.To.Name))
	}
	if p.flags.dryRun {
		if p.silence != nil {
			warn(p.command, "The plan goes by annotations, built-in settings and --config, since "+p.silence.Error()+".")
		}
		printPlan(ctx, p.command, p.client, p.From, next, forecast)
		return "", nil
	}
	annotations := map[string]string{}
	maps.Copy(annotations, p.To.Annotations)
	asking := p.subject.Asking(string(fsm.Switch)+" "+p.To.Name, p.subject.Sign(ctx, verb, p.flags.reason))
	for _, a := range append(asking, p.Leaving(&next.Spec.Template, verb == fsm.VerbRollback)) {
		if annotations[a.Key] = a.Value; a.Value == "" {
			delete(annotations, a.Key)
		}
	}
	_, err = p.patch(ctx, nil, kube.Set(p.To.ResourceVersion, "metadata", "resourceVersion"), kube.Set(annotations, "metadata", "annotations"), templateEdit(&next.Spec.Template))
	if err == nil {
		p.tell(fmt.Sprintf("%s to %s requested: %s", verb, p.To.Name, strings.Join(releasing.Difference(p.From, next), ", ")))
	}
	return p.To.Name, err
}

// join follows a handover that needs no write of ours.
func (p *pair) join(slot, news string) (string, error) {
	p.tell(news)
	return slot, nil
}

func (p *pair) tell(news string) { say(p.command, p.subject.Key.String()+": "+news) }

func templateEdit(template *corev1.PodTemplateSpec) kube.Edit {
	value, _ := json.Marshal(template) // an API type: it cannot fail
	return kube.Edit{Op: "replace", Path: "/spec/template", Value: value}
}

func (p *pair) patch(ctx context.Context, dryRun []string, edits ...kube.Edit) (*appsv1.Deployment, error) {
	body, _ := json.Marshal(edits) // strings and JSON: it cannot fail
	d, err := p.client.Typed.AppsV1().Deployments(p.To.Namespace).Patch(ctx, p.To.Name, types.JSONPatchType, body,
		metav1.PatchOptions{FieldManager: kube.CommandManager, DryRun: dryRun})
	if apierrors.IsConflict(err) {
		// The next look tells another caller from a mere change of status.
		return nil, errChanged
	}
	return d, p.explain(err)
}
