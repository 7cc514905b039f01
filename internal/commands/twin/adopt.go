package twin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubewrite"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/keys"
)

// Adoption is a Deployment on its way to being a workload.
type Adoption struct {
	Original, Twin kube.WholeDeployment
	// Labelled and Created say what an earlier run has done.
	Labelled, Created bool
}

// AdoptionOf gives a Deployment a twin of that name.
func AdoptionOf(original kube.WholeDeployment, twin string) Adoption {
	return Adoption{Original: original, Twin: original.With(Of(original.Deployment, twin)), Labelled: original.Labels[keys.Workload] == original.Name}
}

// PlanAdoption only reads. With no name asked for, a twin of any name will do.
func (n Namespace) PlanAdoption(ctx context.Context, name, asked string) (a Adoption, err error) {
	original, err := n.Get(ctx, name)
	if err != nil {
		return a, err
	}
	n.Command.Look(exclusive.Deployments(original.Deployment)...)
	existing, err := n.twinOf(ctx, name)
	if err != nil {
		return a, err
	}
	// No creation can depend on another object, so the original says which twin is being made.
	switch earlier, chosen := begun(original.Deployment, record.VerbInit); {
	case existing != nil && asked != "" && asked != existing.Name:
		return a, fmt.Errorf("it already has the twin %s; leave out --twin", existing.Name)
	case existing != nil:
		asked = existing.Name
	case chosen && asked != "" && asked != earlier.To:
		return a, fmt.Errorf("%s has chosen the twin %s; leave out --twin, or first run `handover init %s --undo -n %s`", earlier, earlier.To, name, n.Name)
	case chosen:
		asked = earlier.To
	}
	twin := Name(name, asked)
	if err := Check(original.Deployment, twin); err != nil {
		return a, err
	}
	a, n.Command.To = AdoptionOf(original, twin), twin
	if a.Created = existing != nil; a.Created {
		a.Twin, err = n.Get(ctx, twin)
		return a, err
	}
	switch d, err := n.deployments().Get(ctx, twin, metav1.GetOptions{}); {
	case err == nil && d.Labels[keys.Workload] == name:
		return a, exclusive.ErrChanged
	case err == nil:
		return a, fmt.Errorf("the name %s is taken by another Deployment; choose one for the twin with --twin", twin)
	case !apierrors.IsNotFound(err):
		return a, err
	}
	return a, nil
}

// Adopt makes the writes that are still due. The original is labelled first: a coordinator
// that saw the empty twin alone would take it for the active slot.
func (n Namespace) Adopt(ctx context.Context, a Adoption, reason string) error {
	if err := n.Rehearse(ctx, a); err != nil {
		return err
	}
	statement := exclusive.Stating(n.Command.Statements(), n.Command.Sign(ctx, reason))
	if err := n.join(ctx, a.Original.Deployment, a.Original.Name, statement); err != nil || a.Created {
		return err
	}
	// From the latest template, since an image that only the twin has would be a release.
	original, err := n.Get(ctx, a.Original.Name)
	if err != nil {
		return err
	}
	if original.Annotations[keys.Command] != n.Command.Mark(string(original.UID)) {
		return exclusive.ErrChanged
	}
	switch _, err := kubewrite.CreateWholeDeployment(ctx, n.Client, AdoptionOf(original, a.Twin.Name).Twin, nil); {
	case apierrors.IsAlreadyExists(err):
		return exclusive.ErrChanged
	case err != nil:
		return fmt.Errorf("cannot create Deployment %s: %w; run this again to finish", a.Twin.Name, err)
	}
	return nil
}

// Rehearse finds what would stop Adopt between its writes: rights, a quota or admission. It stores nothing.
func (n Namespace) Rehearse(ctx context.Context, a Adoption) error {
	rights := []right{{"patch", kube.DeploymentResource, a.Original.Name}}
	if !a.Created {
		rights = append(rights, right{"create", kube.DeploymentResource, ""})
	}
	if err := n.require(ctx, rights...); err != nil || a.Created {
		return err
	}
	admitted, err := kubewrite.CreateWholeDeployment(ctx, n.Client, a.Twin, []string{metav1.DryRunAll})
	if apierrors.IsAlreadyExists(err) {
		return exclusive.ErrChanged
	} else if err != nil {
		// Not wrapped: a quota's refusal would be explained as a missing right.
		return fmt.Errorf("the cluster would refuse the twin, so nothing was changed: %s", err.Error())
	}
	if images := kube.ImagesOf(&admitted.Spec.Template.Spec); !slices.Equal(images, kube.ImagesOf(&a.Original.Spec.Template.Spec)) {
		return fmt.Errorf("admission would change the twin's images to %s, which counts as a release; give %s those images first", strings.Join(images, ", "), a.Original.Name)
	}
	return nil
}
