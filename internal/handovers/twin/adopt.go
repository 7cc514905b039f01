package twin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/keys"
)

// Adoption is a Deployment on its way to being a workload.
type Adoption struct {
	Original, Twin *appsv1.Deployment
	// Labelled and Created say what an earlier run has done.
	Labelled, Created bool
}

// PlanAdoption only reads. With no name asked for, a twin of any name will do.
func (n Namespace) PlanAdoption(ctx context.Context, name, asked string) (a Adoption, err error) {
	if a.Original, err = n.Get(ctx, name); err != nil {
		return a, err
	}
	a.Labelled = a.Original.Labels[keys.Workload] == name
	if a.Twin, err = n.twinOf(ctx, name); err != nil {
		return a, err
	}
	if a.Created = a.Twin != nil; a.Created {
		if asked != "" && asked != a.Twin.Name {
			return a, fmt.Errorf("it already has the twin %s; leave out --twin", a.Twin.Name)
		}
		asked = a.Twin.Name
	}
	twin := Name(name, asked)
	if err := Check(a.Original, twin); err != nil || a.Created {
		return a, err
	}
	if _, err := n.deployments().Get(ctx, twin, metav1.GetOptions{}); err == nil {
		return a, fmt.Errorf("the name %s is taken by another Deployment; choose one for the twin with --twin", twin)
	} else if !apierrors.IsNotFound(err) {
		return a, err
	}
	a.Twin = Of(a.Original, twin)
	return a, nil
}

// Adopt makes the writes that are still due. The original is labelled first: a coordinator
// that saw the empty twin alone would take it for the active slot.
func (n Namespace) Adopt(ctx context.Context, a Adoption, statement fsm.Annotate) (err error) {
	if err := n.Rehearse(ctx, a); err != nil {
		return err
	}
	if !a.Labelled {
		if a.Original, err = n.join(ctx, a.Original, a.Original.Name, nil); err != nil {
			return err
		}
	}
	if a.Created {
		return nil
	}
	// From the latest template, since an image that only the twin has would be a release.
	twin := Of(a.Original, a.Twin.Name)
	metav1.SetMetaDataAnnotation(&twin.ObjectMeta, statement.Key, statement.Value)
	if _, err := n.deployments().Create(ctx, twin, metav1.CreateOptions{FieldManager: kube.CommandManager}); err != nil {
		return fmt.Errorf("cannot create Deployment %s: %w; run this again to finish", twin.Name, err)
	}
	return nil
}

// Rehearse finds what would stop Adopt between its writes: rights, a quota or admission. It stores nothing.
func (n Namespace) Rehearse(ctx context.Context, a Adoption) error {
	var rights []right
	if !a.Labelled {
		rights = append(rights, right{"patch", kube.DeploymentResource, a.Original.Name})
	}
	if !a.Created {
		rights = append(rights, right{"create", kube.DeploymentResource, ""})
	}
	if err := n.require(ctx, rights...); err != nil || a.Created {
		return err
	}
	admitted, err := n.deployments().Create(ctx, a.Twin, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		// Not wrapped: a quota's refusal would be explained as a missing right.
		return fmt.Errorf("the cluster would refuse the twin, so nothing was changed: %s", err.Error())
	}
	if images := kube.TrimDeployment(admitted).Images; !slices.Equal(images, kube.TrimDeployment(a.Original).Images) {
		return fmt.Errorf("admission would change the twin's images to %s, which counts as a release; give %s those images first", strings.Join(images, ", "), a.Original.Name)
	}
	return nil
}
