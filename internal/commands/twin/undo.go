package twin

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubewrite"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/keys"
)

// Undoing is a pair whose From is the twin, and whose To is the original.
type Undoing struct {
	Pair
	original, twin kube.WholeDeployment
}

// PlanUndo only reads.
func (n Namespace) PlanUndo(ctx context.Context, name string) (u Undoing, err error) {
	if u.original, err = n.Get(ctx, name); err != nil {
		return u, err
	}
	u.To = u.original.Deployment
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
	if u.From != nil {
		if u.twin, err = n.Get(ctx, u.From.Name); errors.Is(err, errNoDeployment) {
			return u, exclusive.ErrChanged
		} else if err != nil {
			return u, err
		}
		u.From = u.twin.Deployment
	}
	n.Command.Look(exclusive.Deployments(u.slots()...)...)
	u.Pair, err = n.withAutoscalers(ctx, u.Pair)
	return u, err
}

// Version is the template that the original is to have: its own, or that of its twin.
func (u Undoing) Version(ofTwin bool) kube.Template {
	if !ofTwin {
		return u.original.Template()
	}
	template := u.twin.Template().Copy()
	delete(template.Labels, keys.Slot)
	return template
}

// Alike says that the original and its twin have one version.
func (u Undoing) Alike() bool { return u.Version(false).Equal(u.Version(true)) }

// MayUndo names the rights that the caller lacks for all of it.
func (n Namespace) MayUndo(ctx context.Context, u Undoing) error {
	rights := unmarkRights(u.To.Name)
	if u.From != nil {
		rights = append(rights, right{"patch", kube.DeploymentResource, u.From.Name}, right{"delete", kube.DeploymentResource, u.From.Name}, right{"get", kube.HPAResource, ""})
	}
	return n.require(ctx, rights...)
}

// Return gives the original a template, and in the same write asks for the replicas. It returns the template's fingerprint.
func (n Namespace) Return(ctx context.Context, u Undoing, wanted kube.Template, reason string) (string, error) {
	return n.Command.WriteTemplate(ctx, u.To, wanted, n.lastRequest(ctx, u.Pair, reason))
}

// FinishUndo deletes the twin and unmarks the original, if that still has the replicas and the template.
// It returns the name of the twin, if there was one, and says whether there were marks.
func (n Namespace) FinishUndo(ctx context.Context, name, template string) (deleted string, unmarked bool, err error) {
	err = exclusive.Retry(ctx, func() error {
		u, err := n.PlanUndo(ctx, name)
		if err == nil && u.From != nil {
			if err = n.deleteTwin(ctx, u, template); err == nil {
				deleted = u.From.Name
			}
		} else if err == nil {
			err = n.Command.Overtaken()
		}
		if err == nil {
			unmarked, err = n.unmark(ctx, name, n.Command.Mark(string(u.To.UID)))
		}
		return err
	})
	return deleted, unmarked, err
}

// deleteTwin deletes it only as it was read.
func (n Namespace) deleteTwin(ctx context.Context, u Undoing, template string) error {
	if err := n.checkRest(u.Pair, template); err != nil {
		return err
	}
	if err := n.Command.Reserve(ctx, string(u.From.UID)); err != nil {
		return err
	}
	err := n.deployments().Delete(ctx, u.From.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &u.From.UID, ResourceVersion: &u.From.ResourceVersion}})
	if kubewrite.Outdated(err) {
		return exclusive.ErrChanged
	}
	return err
}
