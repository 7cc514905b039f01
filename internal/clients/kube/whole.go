package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	strict "sigs.k8s.io/json"
)

// The types below are for a command that copies part of an object. A cluster may be newer than our
// libraries, so each keeps the JSON that it was read from, and is written with the fields that only that has.

// WholeDeployment is a Deployment with all its fields.
type WholeDeployment struct {
	*appsv1.Deployment
	source json.RawMessage
}

// WholeReplicaSet is a ReplicaSet with all the fields of its template.
type WholeReplicaSet struct {
	*appsv1.ReplicaSet
	source json.RawMessage
}

// Template is a pod template with all its fields.
type Template struct {
	*corev1.PodTemplateSpec
	source json.RawMessage
}

// UnmarshalJSON implements [json.Unmarshaler].
func (d *WholeDeployment) UnmarshalJSON(text []byte) error {
	d.Deployment, d.source = new(appsv1.Deployment), slices.Clone(text)
	return strict.UnmarshalCaseSensitivePreserveInts(text, d.Deployment)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (r *WholeReplicaSet) UnmarshalJSON(text []byte) error {
	r.ReplicaSet, r.source = new(appsv1.ReplicaSet), slices.Clone(text)
	return strict.UnmarshalCaseSensitivePreserveInts(text, r.ReplicaSet)
}

// MarshalJSON implements [json.Marshaler].
func (d WholeDeployment) MarshalJSON() ([]byte, error) {
	return withNewerFields(d.Deployment, d.source)
}

// MarshalJSON implements [json.Marshaler].
func (t Template) MarshalJSON() ([]byte, error) { return withNewerFields(t.PodTemplateSpec, t.source) }

// With returns a changed copy that has the same newer fields.
func (d WholeDeployment) With(changed *appsv1.Deployment) WholeDeployment {
	return WholeDeployment{changed, d.source}
}

// Copy returns one that may be changed.
func (t Template) Copy() Template { return Template{t.DeepCopy(), t.source} }

// Template returns the pod template, which shares its memory with the Deployment.
func (d WholeDeployment) Template() Template { return Template{&d.Spec.Template, templateIn(d.source)} }

// Template returns the pod template as the Deployment had it.
func (r WholeReplicaSet) Template() Template {
	template := Template{r.Spec.Template.DeepCopy(), templateIn(r.source)}
	delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return template
}

func templateIn(source json.RawMessage) json.RawMessage {
	var object struct {
		Spec struct{ Template json.RawMessage }
	}
	_ = json.Unmarshal(source, &object) // with no source there are no newer fields
	return object.Spec.Template
}

// Equal says that two templates mean the same.
func (t Template) Equal(other Template) bool {
	mine, _ := t.MarshalJSON() // both were JSON before
	theirs, _ := Template{t.PodTemplateSpec, other.source}.MarshalJSON()
	return equality.Semantic.DeepEqual(t.PodTemplateSpec, other.PodTemplateSpec) && bytes.Equal(mine, theirs)
}

// NewerFields lists the paths of the fields that our libraries do not know. A mistyped one is among them.
func (d WholeDeployment) NewerFields() []string {
	return newerFields(d.source, new(appsv1.Deployment), "")
}

// NewerFields is the same for a template, with paths as in its Deployment.
func (t Template) NewerFields() []string {
	text, _ := t.MarshalJSON() // it was JSON before
	return newerFields(text, new(corev1.PodTemplateSpec), "spec.template.")
}

// ReadWholeDeployment reads one that has to exist.
func (c *Client) ReadWholeDeployment(ctx context.Context, namespace, name string) (WholeDeployment, error) {
	return ReadWhole[WholeDeployment](ctx, c.Typed.AppsV1().RESTClient().Get().Namespace(namespace).Resource("deployments").Name(name))
}

// SetTemplate replaces a Deployment's pod template.
func SetTemplate(template Template) Edit {
	value, _ := json.Marshal(template) // it was JSON before
	return Edit{Op: "replace", Path: "/spec/template", Value: value}
}

// ListWholeReplicaSets reads those that a Deployment controls.
func (c *Client) ListWholeReplicaSets(ctx context.Context, d *appsv1.Deployment) ([]WholeReplicaSet, error) {
	list, err := ReadWhole[replicaSetList](ctx, c.Typed.AppsV1().RESTClient().Get().Namespace(d.Namespace).Resource("replicasets").
		Param("labelSelector", metav1.FormatLabelSelector(d.Spec.Selector)))
	// The selectors of two Deployments may overlap.
	return slices.DeleteFunc(list.Items, func(set WholeReplicaSet) bool { return !metav1.IsControlledBy(set, d) }), err
}

type replicaSetList struct{ Items []WholeReplicaSet }

// ReadWhole makes a request whose answer has to stay JSON, and decodes it.
func ReadWhole[T WholeDeployment | replicaSetList](ctx context.Context, request *rest.Request) (answer T, err error) {
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return answer, err
	}
	text, _ := result.Raw() // its error is the one above
	err = json.Unmarshal(text, &answer)
	return answer, err
}
