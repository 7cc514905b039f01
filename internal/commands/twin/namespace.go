package twin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	typedappsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/keys"
)

// Namespace is where a command reads and writes.
type Namespace struct {
	Client *kube.Client
	Name   string
	// Command makes the writes. Each plan is a look of it.
	Command *exclusive.Command
}

func (n Namespace) deployments() typedappsv1.DeploymentInterface {
	return n.Client.Typed.AppsV1().Deployments(n.Name)
}

var errNoDeployment = errors.New("no Deployment")

// Get returns a Deployment that has to exist.
func (n Namespace) Get(ctx context.Context, name string) (kube.WholeDeployment, error) {
	d, err := n.Client.ReadWholeDeployment(ctx, n.Name, name)
	if apierrors.IsNotFound(err) {
		return d, fmt.Errorf("%w %q in namespace %s; `kubectl get deployments -n %s` lists them", errNoDeployment, name, n.Name, n.Name)
	}
	return d, err
}

// others lists the Deployments that have a workload's label, except the named ones.
func (n Namespace) others(ctx context.Context, workload string, except ...string) ([]appsv1.Deployment, error) {
	list, err := n.deployments().List(ctx, metav1.ListOptions{LabelSelector: keys.Workload + "=" + workload})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(d appsv1.Deployment) bool { return slices.Contains(except, d.Name) }), nil
}

// twinOf returns the twin that a Deployment has been given, or nil.
func (n Namespace) twinOf(ctx context.Context, name string) (*appsv1.Deployment, error) {
	if len(validation.IsValidLabelValue(name)) > 0 {
		return nil, nil
	}
	others, err := n.others(ctx, name, name)
	if err != nil || len(others) == 0 {
		return nil, err
	}
	if len(others) > 1 || !isTwin(&others[0]) {
		return nil, fmt.Errorf("the workload %s has Deployments that `handover init` did not make; see `kubectl get deployments -l %s=%s -n %s`", name, keys.Workload, name, n.Name)
	}
	return &others[0], nil
}

// Claims reads those that a Deployment mounts. They only decide a warning, so one that cannot be read is left out.
func (n Namespace) Claims(ctx context.Context, d *appsv1.Deployment) Claims {
	claims := Claims{}
	for _, volume := range d.Spec.Template.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			if claim, err := n.Client.Typed.CoreV1().PersistentVolumeClaims(n.Name).Get(ctx, source.ClaimName, metav1.GetOptions{}); err == nil {
				claims[claim.Name] = claim.Spec.AccessModes
			}
		}
	}
	return claims
}

// right is a verb on a resource, or with a name on one object.
type right struct {
	verb     string
	resource kube.Resource
	name     string
}

// require names all the rights that the caller lacks, so that no command stops halfway for want of one.
func (n Namespace) require(ctx context.Context, rights ...right) error {
	var missing []string
	for _, r := range rights {
		review, err := n.Client.Typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: n.Name, Verb: r.verb, Group: r.resource.Group, Resource: r.resource.Resource, Name: r.name,
			}},
		}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		if !review.Status.Allowed {
			missing = append(missing, strings.TrimSuffix(r.verb+" "+r.resource.Resource+"/"+r.name, "/"))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("no permission to %s in namespace %s; nothing was changed", strings.Join(missing, ", "), n.Name)
	}
	return nil
}

// marks is a merge patch of an object's metadata, in which nil removes a key.
type marks struct {
	ResourceVersion string                      `json:"resourceVersion,omitempty"`
	Labels          map[string]*string          `json:"labels,omitempty"`
	Annotations     map[string]*string          `json:"annotations,omitempty"`
	ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
}

func (m marks) patch() []byte {
	body, _ := json.Marshal(map[string]marks{"metadata": m}) // plain fields: it cannot fail
	return body
}

// join puts a Deployment into a workload.
func (n Namespace) join(ctx context.Context, d *appsv1.Deployment, workload string, annotations ...machine.Annotate) error {
	return n.Command.Write(ctx, string(d.UID), annotations, kube.SetLabel(d, keys.Workload, workload)...)
}

// begun returns the statement of an init or a move that has labelled a Deployment, if no other has come after it.
func begun(d *appsv1.Deployment, verb string) (record.Statement, bool) {
	s, found := handover.LastToDirect(record.ReadStatements(d.Annotations[keys.By]))
	return s, found && s.Verb == verb && s.To != "" && d.Labels[keys.Workload] != ""
}
