// Package kube has the connection to a cluster, Handover's types for its objects, and direct
// reads of them. Package kubecache keeps them in memory, and package kubewrite changes them.
//
// Objects are cut down to what Handover uses as they arrive, since a pod
// template is many times the size of everything else that it needs.
package kube

import (
	"encoding/json"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// Meta identifies a cached object. Cached objects are never changed.
type Meta struct {
	Namespace, Name, UID, Version string
}

// Metadata lets generic code reach the Meta of any [Object].
func (m *Meta) Metadata() *Meta { return m }

func metaOf(object metav1.Object) Meta {
	return Meta{intern(object.GetNamespace()), object.GetName(), string(object.GetUID()), object.GetResourceVersion()}
}

// Object names the object for the machine.
func (m *Meta) Object(kind machine.Kind) machine.Object {
	return machine.Object{Kind: kind, Name: m.Name, UID: m.UID, Version: m.Version}
}

// Ref names an owner or a scale target.
type Ref struct{ APIVersion, Kind, Name string }

// Deployment is what Handover keeps of one.
type Deployment struct {
	Meta
	Labels Labels
	// Annotations holds only those under handover.dev/.
	Annotations map[string]string
	Controller  *Ref
	Generation  int64
	Revision    int64
	// ParkerMark says that it has the label or annotation of one of the Parkers.
	ParkerMark bool

	Replicas  int32
	ViaScale  bool // its Writer wrote through /scale
	Paused    bool
	Strategy  Strategy
	Selector  string
	PodLabels Labels
	Images    []string
	Template  string
	// PodVersion is a fingerprint too, and the same for a Deployment and its twin from `handover init` if they run the same pods.
	PodVersion string
	// Steering is nil unless an annotation of its own says that it may be guarded.
	Steering *Steering
	// WholeSpec is set only on one that was read by itself, and never in a cache.
	WholeSpec *appsv1.DeploymentSpec

	Observed                           bool
	Current, Updated, Ready, Available int32
	Refusal                            string
	Pace                               Pace
	Ownership
}

// Ownership is what managedFields says about the fields that Handover writes.
type Ownership struct {
	// Writer is another field manager that owns one of them.
	Writer string
	// Ours says that Handover owns some field.
	Ours bool
}

// ReplicaSet is what Handover keeps of one.
type ReplicaSet struct {
	Meta
	Deployment string
	Revision   int64
	Created    time.Time
	// Scaled says that its spec has changed since it was made.
	Scaled bool
	// Reused says that its Deployment has come back to it from a later one.
	Reused bool
}

// HPA is what Handover keeps of a HorizontalPodAutoscaler, or of a ScaledObject.
type HPA struct {
	Meta
	// Annotations holds only those under handover.dev/.
	Annotations map[string]string
	Controller  *Ref
	Spec        autoscalingv2.HorizontalPodAutoscalerSpec
	// SawPause says that KEDA reports our pause.
	SawPause bool
	// MarkStands says that the controller has not synced it since we marked its status.
	MarkStands bool
	// ScaledToZero says that it emptied its target itself, and will wake it.
	ScaledToZero bool
	// KedaVersion is what KEDA labelled an HPA of its own with.
	KedaVersion string
	// Declared is our mark on an HPA that a coordinator made.
	Declared string
	Activity Activity
	// ParkerMark says that it has the annotation of one of the Parkers.
	ParkerMark bool
	// Keda is set for a ScaledObject.
	Keda *Keda
	autoscaler.Ownership
	Appliers Appliers
}

// Slot is the Deployment that the HPA scales, or did before we paused it. It is
// empty for other kinds of target. The HPA controller goes by group and kind, and
// finds no Deployment without the group apps.
func (h *HPA) Slot() string {
	target := h.Spec.ScaleTargetRef
	if version, _ := schema.ParseGroupVersion(target.APIVersion); target.Kind != "Deployment" || version.Group != "apps" {
		return ""
	}
	slot, _ := record.SlotOf(target.Name)
	return slot
}

// Kind is the kind of autoscaler.
func (h *HPA) Kind() machine.Kind {
	if h.Keda != nil {
		return machine.KindScaledObject
	}
	return machine.KindAutoscaler
}

// HPAName is its own, or that of the HPA that KEDA keeps for it.
func (h *HPA) HPAName() string {
	if h.Keda != nil {
		return h.Keda.HPAName
	}
	return h.Name
}

// Paused says that the HPA is aimed at a name of ours.
func (h *HPA) Paused() bool {
	_, paused := record.SlotOf(h.Spec.ScaleTargetRef.Name)
	return paused
}

// Min is the minimum, which the API server defaults to 1.
func (h *HPA) Min() int32 {
	if h.Spec.MinReplicas == nil {
		return 1
	}
	return *h.Spec.MinReplicas
}

// Service is what Handover keeps of one.
type Service struct {
	Meta
	Selector Labels
	Ownership
}

// Custom is a custom resource.
type Custom struct {
	Meta
	Labels, Annotations map[string]string
	Deleting            bool
	// JSON is the whole object without its managedFields.
	JSON json.RawMessage
}
