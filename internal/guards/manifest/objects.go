package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/input/textfile"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// file is one input while it is read.
type file struct {
	*Set
	name string
	// firstNonObject is the line of the first document that is no object.
	firstNonObject int
}

func (f *file) document(node *yaml.Node) error {
	f.collect(node, kube.Ref{})
	return nil
}

// collect finds the objects in a document. The items of a list that the API
// server wrote have the list's type instead of their own.
func (f *file) collect(node *yaml.Node, inherited kube.Ref) {
	ref := kube.Ref{APIVersion: cmp.Or(textAt(node, "apiVersion"), inherited.APIVersion), Kind: cmp.Or(textAt(node, "kind"), inherited.Kind), Name: textAt(node, "metadata", "name")}
	kind, isList := strings.CutSuffix(ref.Kind, "List")
	switch {
	case at(node) == nil:
		// An empty document, or the items of an empty list as Go writes them.
	case textfile.Resolve(node).Kind == yaml.SequenceNode:
		for _, item := range items(node) {
			f.collect(item, inherited)
		}
	case isList && fields(node)["items"] != nil:
		f.lists++
		f.collect(fields(node)["items"], kube.Ref{APIVersion: ref.APIVersion, Kind: kind})
	case inherited.Kind != "" && fields(node) == nil:
		f.Errors = append(f.Errors, fmt.Errorf("%s:%d: an item of a %sList is no object", f.name, node.Line, plaintext.Clip(inherited.Kind)))
	case ref.APIVersion != "" && ref.Kind != "":
		object, err := f.object(node, ref)
		if err != nil {
			f.Errors = append(f.Errors, err)
			return
		}
		f.Objects = append(f.Objects, object)
	case (ref.APIVersion != "" || ref.Kind != "") && ref.Name != "" && at(node, "spec") != nil:
		f.Errors = append(f.Errors, fmt.Errorf("%s:%d: %s needs both apiVersion and kind", f.name, node.Line, plaintext.Clip(ref.Name)))
	default:
		f.firstNonObject = cmp.Or(f.firstNonObject, node.Line)
	}
}

// reading decodes the fields of one object, and keeps the first error. Only
// fields that guards use are read, so a patch or a newer API passes too.
type reading struct {
	file string
	node *yaml.Node
	ref  kube.Ref
	err  error
}

func (r *reading) fail(node *yaml.Node, field, problem string) {
	if r.err == nil {
		r.err = fmt.Errorf("%s:%d: %s", r.file, node.Line, plaintext.Clip(fmt.Sprintf("%s %s: %s %s", r.ref.Kind, r.ref.Name, field, problem)))
	}
}

func decode[T any](r *reading, into *T, path ...string) {
	node := at(r.node, path...)
	if node == nil {
		return
	}
	text, err := json.Marshal(plain(node))
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if mismatch := new(json.UnmarshalTypeError); errors.As(err, &mismatch) {
		r.fail(node, strings.TrimSuffix(strings.Join(path, ".")+"."+mismatch.Field, "."), fmt.Sprintf("has a value of type %s where %s belongs", mismatch.Value, mismatch.Type))
	} else if err != nil {
		r.fail(node, strings.Join(path, "."), "is not valid: "+err.Error())
	}
}

func (f *file) object(node *yaml.Node, ref kube.Ref) (Object, error) {
	r := &reading{file: f.name, node: node, ref: ref}
	o := Object{Manifest: guard.Manifest{Object: ref, Place: guard.Place{File: f.name, Line: node.Line}}, Namespace: cmp.Or(textAt(node, "metadata", "namespace"), f.namespace)}
	r.checkKind("kind")
	r.checkKind("spec", "scaleTargetRef", "kind")
	switch kind := ref.GroupKind(); {
	case kind == kube.DeploymentKind:
		d := appsv1.Deployment{ObjectMeta: r.meta(o.Namespace)}
		decode(r, &d.Spec.Replicas, "spec", "replicas")
		decode(r, &d.Spec.Selector, "spec", "selector")
		decode(r, &d.Spec.Template.Labels, "spec", "template", "metadata", "labels")
		r.checkName(ref.Name, "metadata", "name")
		if guarded.Asks(d.Annotations) {
			decode(r, &d.Spec.RevisionHistoryLimit, "spec", "revisionHistoryLimit")
			decode(r, &d.Spec.Template.Spec.Affinity, "spec", "template", "spec", "affinity")
			decode(r, &d.Spec.MinReadySeconds, "spec", "minReadySeconds")
			decode(r, &d.Spec.ProgressDeadlineSeconds, "spec", "progressDeadlineSeconds")
			var containers []struct{ Ports []corev1.ContainerPort }
			decode(r, &containers, "spec", "template", "spec", "containers")
			decode(r, &d.Spec.Template.Spec.HostNetwork, "spec", "template", "spec", "hostNetwork")
			for _, c := range containers {
				d.Spec.Template.Spec.Containers = append(d.Spec.Template.Spec.Containers, corev1.Container{Ports: c.Ports})
			}
		}
		decode(r, &d.Spec.Strategy, "spec", "strategy")
		o.Deployment = kube.TrimDeployment(&d)
		// An export from a cluster has a strategy that nobody has stated.
		if s, update := o.Deployment.Steering, d.Spec.Strategy.RollingUpdate; s != nil && update != nil && d.UID == "" {
			s.StatedBy, s.StatesSurge, s.StatesUnavailable = "this manifest", update.MaxSurge != nil, update.MaxUnavailable != nil
		}
		if s := o.Deployment.Steering; s != nil && kube.StatesHold(&d.Spec) && d.UID == "" {
			s.HoldStatedBy = "this manifest"
		}
	case kind == kube.HPAKind:
		// These fields are the same in autoscaling/v1 and v2.
		h := autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: r.meta(o.Namespace)}
		decode(r, &h.Spec.ScaleTargetRef, "spec", "scaleTargetRef")
		decode(r, &h.Spec.MinReplicas, "spec", "minReplicas")
		decode(r, &h.Spec.MaxReplicas, "spec", "maxReplicas")
		decode(r, &h.Status.CurrentReplicas, "status", "currentReplicas")
		decode(r, &h.Status.DesiredReplicas, "status", "desiredReplicas")
		o.HPA, o.Quantities = kube.TrimHPA(&h), r.quantities()
		o.Utilizations = utilizations(node)
		if at(node, "spec", "scaleTargetRef") != nil {
			r.checkName(o.HPA.Target().Name, "spec", "scaleTargetRef", "name")
		}
	case kind.Group == "" && kind.Kind == "Service":
		var selector map[string]string
		decode(r, &selector, "spec", "selector")
		o.Service = &kube.Service{Meta: kube.Meta{Namespace: o.Namespace, Name: ref.Name}, Selector: kube.LabelsOf(selector)}
	default:
		if kind == kube.StatefulSetKind {
			decode(r, new(int32), "spec", "replicas")
		}
		whole := &unstructured.Unstructured{Object: plain(node).(map[string]any)}
		whole.SetAPIVersion(ref.APIVersion)
		whole.SetKind(ref.Kind)
		o.Other = kube.TrimScaleInfo(whole)
		o.Other.Namespace, o.Other.Name = o.Namespace, ref.Name
	}
	switch ref.GroupKind() {
	case kube.DeploymentKind, kube.StatefulSetKind:
		pod := at(node, "spec", "template", "spec")
		o.Containers, o.Requests = containers(pod), requests(pod)
	case kube.JobKind:
		o.DeletesItself = at(node, "spec", "ttlSecondsAfterFinished") != nil
	case guard.LimitRangeKind:
		o.Requests = defaultRequests(node)
	}
	if o.Deployment != nil || ref.Kind == ClaimKind {
		o.node = node
	}
	o.ReplicasLine, o.Replicas = authoredReplicas(node)
	return o, r.err
}

// checkName refuses a name that no object can have: it would match nothing, and
// so pass for clean. A $ marks one that a later step fills in.
func (r *reading) checkName(name string, path ...string) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 && !strings.Contains(name, "$") && at(r.node, "metadata", "generateName") == nil {
		r.fail(cmp.Or(at(r.node, path...), r.node), strings.Join(path, "."), fmt.Sprintf("is %.80q, but a name is lower-case letters, digits, - and .", name))
	}
}

var kindSpelling = regexp.MustCompile(`^[\w-]*$`)

// checkKind refuses a misspelled kind, which would pass for a custom resource.
func (r *reading) checkKind(path ...string) {
	kind := textAt(r.node, path...)
	if !kindSpelling.MatchString(kind) && !strings.Contains(kind, "$") {
		r.fail(at(r.node, path...), strings.Join(path, "."), fmt.Sprintf("is %.80q, but a kind is ASCII letters and digits", kind))
	}
	for _, known := range []string{kube.DeploymentKind.Kind, kube.StatefulSetKind.Kind, kube.DaemonSetKind.Kind, kube.JobKind.Kind, kube.HPAKind.Kind} {
		if kind != known && strings.EqualFold(kind, known) {
			r.fail(at(r.node, path...), strings.Join(path, "."), "has to be spelled "+known)
		}
	}
}

func (r *reading) meta(namespace string) metav1.ObjectMeta {
	var meta metav1.ObjectMeta
	decode(r, &meta, "metadata")
	meta.Namespace = namespace
	return meta
}

// authoredReplicas finds a count that a person wrote. An export from a cluster
// always has one; there, only the manifest that kubectl remembers tells.
func authoredReplicas(node *yaml.Node) (line int, replicas int32) {
	field := at(node, "spec", "replicas")
	if field == nil {
		return 0, 0
	}
	if textAt(node, "metadata", "uid") == "" {
		if count, ok := plain(field).(int64); ok && count >= 0 {
			return field.Line, int32(count)
		}
		return 0, 0
	}
	var applied struct {
		Spec struct {
			Replicas *int32 `json:"replicas"`
		} `json:"spec"`
	}
	if json.Unmarshal([]byte(textAt(node, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)), &applied) != nil || applied.Spec.Replicas == nil {
		return 0, 0
	}
	return field.Line, *applied.Spec.Replicas
}

// parsableQuantity keeps from the parser what would take it hours, such as 1e-999999999.
var parsableQuantity = regexp.MustCompile(`^[^eE]{1,64}([eE]([-+]?\d{1,3}|i)?)?$`)

func (r *reading) quantities() []guard.Quantity {
	var found []guard.Quantity
	for i, metric := range items(at(r.node, "spec", "metrics")) {
		for _, source := range []string{"resource", "containerResource", "pods", "object", "external"} {
			for _, key := range []string{"value", "averageValue"} {
				node := at(metric, source, "target", key)
				if node == nil {
					continue
				}
				q := guard.Quantity{Field: fmt.Sprintf("spec.metrics[%d].%s.target.%s", i, source, key), Line: node.Line, Written: textAt(node)}
				sent, _ := json.Marshal(plain(node)) // plain returns only what JSON can hold
				q.Sent = strings.Trim(string(sent), `"`)
				if q.Stored = stored(strings.TrimSpace(q.Sent)); q.Stored == "" {
					r.fail(node, q.Field, fmt.Sprintf("is %.80s, which is not a quantity such as 500m, 100 or 1Gi", sent))
				}
				found = append(found, q)
			}
		}
	}
	return found
}

// stored is a quantity as the API server spells it, or empty if it would refuse it.
func stored(text string) string {
	if !parsableQuantity.MatchString(text) {
		return ""
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return ""
	}
	return quantity.String()
}
