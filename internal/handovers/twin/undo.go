package twin

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/keys"
)

// Undoing is a pair whose From is the twin, and whose To is the original.
type Undoing struct{ Pair }

// PlanUndo only reads.
func (n Namespace) PlanUndo(ctx context.Context, name string) (u Undoing, err error) {
	if u.To, err = n.Get(ctx, name); err != nil {
		return u, err
	}
	switch workload := u.To.Labels[keys.Workload]; {
	case workload != "" && isTwin(u.To):
		return u, fmt.Errorf("it is the twin; name the original: `handover init %s --undo -n %s`", workload, n.Name)
	case workload != "" && workload != name:
		return u, fmt.Errorf("its workload %s was not made by `handover init`; remove the label %s yourself", workload, keys.Workload)
	}
	if u.From, err = n.twinOf(ctx, name); err != nil {
		return u, err
	}
	if u.From != nil && u.To.Labels[keys.Workload] == "" {
		return u, fmt.Errorf("it has lost its label, and %s has not; run `handover init %s -n %s` first", u.From.Name, name, n.Name)
	}
	u.Pair, err = n.withAutoscalers(ctx, u.Pair)
	return u, err
}

// WithTwinsVersion is the original with the template of its twin.
func (u Undoing) WithTwinsVersion() *appsv1.Deployment {
	d := u.To.DeepCopy()
	d.Spec.Template = *u.From.Spec.Template.DeepCopy()
	delete(d.Spec.Template.Labels, keys.Slot)
	return d
}

// Alike says that the original and its twin have one version.
func (u Undoing) Alike() bool {
	return equality.Semantic.DeepEqual(u.To.Spec.Template, u.WithTwinsVersion().Spec.Template)
}

// MayUndo names the rights that the caller lacks for all of it.
func (n Namespace) MayUndo(ctx context.Context, u Undoing) error {
	rights := unmarkRights(u.To.Name)
	if u.From != nil {
		rights = append(rights, right{"delete", kube.DeploymentResource, u.From.Name}, right{"get", kube.HPAResource, ""})
	}
	if !u.Moved() {
		rights = append(rights, right{"update", kube.DeploymentResource, u.To.Name})
	}
	return n.require(ctx, rights...)
}

// whileStatusChanges tries for some seconds, since each pod that starts or ends changes a Deployment's version.
var whileStatusChanges = wait.Backoff{Steps: 15, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

// Return gives the original the template of wanted, and in the same write asks for the replicas.
func (n Namespace) Return(ctx context.Context, u Undoing, wanted *appsv1.Deployment, request []fsm.Annotate) error {
	return retry.RetryOnConflict(whileStatusChanges, func() error {
		d, err := n.Get(ctx, u.To.Name)
		if err != nil {
			return err
		}
		if !equality.Semantic.DeepEqual(d.Spec.Template, u.To.Spec.Template) {
			return fmt.Errorf("someone has just changed the template of %s; nothing was changed", d.Name)
		}
		d.Spec.Template = wanted.Spec.Template
		for key, value := range u.lastRequest(request) {
			metav1.SetMetaDataAnnotation(&d.ObjectMeta, key, *value)
		}
		_, err = n.deployments().Update(ctx, d, metav1.UpdateOptions{FieldManager: kube.CommandManager})
		return err
	})
}

// DeleteTwin waits until the twin is empty and at rest, and deletes it only as it was seen then.
func (n Namespace) DeleteTwin(ctx context.Context, u Undoing) error {
	return retry.RetryOnConflict(whileStatusChanges, func() error {
		p, err := n.AwaitRest(ctx, u.Pair)
		if err != nil {
			return err
		}
		return n.deployments().Delete(ctx, p.From.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &p.From.UID, ResourceVersion: &p.From.ResourceVersion}})
	})
}
