package kube

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The built-in kinds that Handover knows. Of the scale targets, only Deployments are always cached.
var (
	DeploymentKind  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	StatefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	DaemonSetKind   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	JobKind         = schema.GroupKind{Group: "batch", Kind: "Job"}
	HPAKind         = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
)

// RollingKinds are those that have rollouts. The first is Deployment.
var RollingKinds = []schema.GroupKind{DeploymentKind, StatefulSetKind, DaemonSetKind, JobKind}

// ResourceName is the name of a rolling kind in a role.
func ResourceName(kind string) string { return strings.ToLower(kind) + "s" }

// GroupKind is the kind that a reference names, whatever its version.
func (r Ref) GroupKind() schema.GroupKind {
	if r.Kind == DeploymentKind.Kind && !strings.Contains(r.APIVersion, "/") {
		return DeploymentKind
	}
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind()
}

// Ref names the HPA.
func (h *HPA) Ref() Ref { return Ref{HPAResource.GroupVersion().String(), HPAKind.Kind, h.Name} }

// Target names what the HPA scales, or did before we paused it.
func (h *HPA) Target() Ref {
	if slot := h.Slot(); slot != "" {
		return Ref{"apps/v1", DeploymentKind.Kind, slot}
	}
	return Ref{h.Spec.ScaleTargetRef.APIVersion, h.Spec.ScaleTargetRef.Kind, h.Spec.ScaleTargetRef.Name}
}
