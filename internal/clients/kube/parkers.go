package kube

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Parker is a tool that stops a workload on purpose, and wakes it itself. Any one
// of its signs is enough.
type Parker struct {
	Tool string
	// Annotation and Label are on the workload. The annotation counts on its HPA too.
	Annotation, Label Mark
	// Writer is the field manager under which the tool sets spec.replicas.
	Writer string
	// Kind is the tool's own. An object of it may control the workload, or its HPA,
	// or a copy of the workload whose name ends in CopySuffix. Or it names the
	// workload in the field Reference of its spec.
	Kind                  schema.GroupKind
	CopySuffix, Reference string
	// MustRead says that in a cluster only the objects of Kind show what is parked.
	MustRead bool
}

// Mark is a label or an annotation. With no Value, any will do.
type Mark struct{ Key, Value string }

func (m Mark) in(set map[string]string) bool {
	value, found := set[m.Key]
	return found && (m.Value == "" || m.Value == value)
}

// Parkers has one line for each tool. One with MustRead also needs a right in the chart.
var Parkers = []Parker{
	{Tool: "Argo Rollouts", Kind: schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}, Reference: "workloadRef", MustRead: true},
	{Tool: "Flagger", Kind: schema.GroupKind{Group: "flagger.app", Kind: "Canary"}, Reference: "targetRef", CopySuffix: "-primary"},
	// Its HTTP add-on scales through a ScaledObject too.
	{Tool: "KEDA", Kind: ScaledObject, Reference: "scaleTargetRef"},
	{Tool: "Knative", Kind: schema.GroupKind{Group: "serving.knative.dev", Kind: "Revision"}},
	// py-kube-downscaler and GoKubeDownscaler have kept the annotation.
	{Tool: "kube-downscaler", Annotation: Mark{Key: "downscaler/original-replicas"}},
	{Tool: "kube-green", Writer: "kube-green"},
	{Tool: "KubeElasti", Kind: schema.GroupKind{Group: "elasti.truefoundry.com", Kind: "ElastiService"}, Reference: "scaleTargetRef", MustRead: true},
	{Tool: "OpenShift idling", Annotation: Mark{Key: "idling.alpha.openshift.io/previous-scale"}},
	{Tool: "Osiris", Annotation: Mark{"osiris.dm.gg/enableScaling", "true"}},
	{Tool: "Sablier", Label: Mark{"sablier.enable", "true"}},
}

// hasParkerAnnotation is asked while trimming, since other people's annotations are not kept.
func hasParkerAnnotation(object metav1.Object) bool {
	return slices.ContainsFunc(Parkers, func(p Parker) bool { return p.Annotation.in(object.GetAnnotations()) })
}

func hasParkerMark(object metav1.Object) bool {
	return hasParkerAnnotation(object) || slices.ContainsFunc(Parkers, func(p Parker) bool { return p.Label.in(object.GetLabels()) })
}
