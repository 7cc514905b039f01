package kube

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// ScaleInfo is what bears on scaling in an object of any kind.
type ScaleInfo struct {
	Meta
	APIVersion, Kind string
	// Annotations holds only those under handover.dev/; Annotated says that there is any at all.
	Annotations map[string]string
	Annotated   bool
	Controller  *Ref
	Deleting    bool
	// ParkerMark says that it has the label or annotation of one of the Parkers.
	ParkerMark bool

	// Replicas is spec.replicas, and Counted status.replicas.
	Replicas, Counted *int32
	// Writer owns spec.replicas. ViaScale says that it wrote through /scale.
	Writer   string
	ViaScale bool
	// Selector chooses its pods, as kubectl spells it. PodLabels are its template's.
	Selector  string
	PodLabels Labels

	// Floor is spec.autoscaler.minReplicas. FloorRepaired says that a repair set
	// it, and that nobody has changed it since.
	Floor         *int32
	FloorRepaired bool
	// RepairEntries are the positions of RepairManager in managedFields.
	RepairEntries []int
	// Operator is nil unless the kind is one of a known operator.
	Operator *Operator
}

// Ref names the object.
func (o *ScaleInfo) Ref() Ref { return Ref{o.APIVersion, o.Kind, o.Name} }

// ScaleInfo puts a Deployment in the terms of any other kind.
func (d *Deployment) ScaleInfo() *ScaleInfo {
	if d == nil {
		return nil
	}
	return &ScaleInfo{
		Meta: d.Meta, APIVersion: "apps/v1", Kind: DeploymentKind.Kind, Annotations: d.Annotations, Controller: d.Controller,
		Replicas: &d.Replicas, Writer: d.Writer, ViaScale: d.ViaScale, Selector: d.Selector, PodLabels: d.PodLabels, ParkerMark: d.ParkerMark,
	}
}

// ScaledObjectScaleInfo puts a cached ScaledObject in the terms of one that was read from a file.
func ScaledObjectScaleInfo(h *HPA) *ScaleInfo {
	target := h.Target()
	return &ScaleInfo{
		Meta: h.Meta, APIVersion: ScaledObjectResource.GroupVersion().String(), Kind: ScaledObject.Kind, Annotations: h.Annotations,
		Operator: &Operator{Target: &target},
	}
}

// TrimScaleInfo cuts an object of any kind down. A field of an unexpected type counts as absent.
func TrimScaleInfo(u *unstructured.Unstructured) *ScaleInfo {
	spec, state := mapAt(u.Object, "spec"), mapAt(u.Object, "status")
	podLabels, _, _ := unstructured.NestedStringMap(spec, "template", "metadata", "labels")
	o := &ScaleInfo{
		Meta: metaOf(u), APIVersion: intern(u.GetAPIVersion()), Kind: intern(u.GetKind()),
		Annotations: ownAnnotations(u), Annotated: len(u.GetAnnotations()) > 0, Controller: controllerOf(u), Deleting: u.GetDeletionTimestamp() != nil,
		Replicas: countAt(spec, "replicas"), Counted: countAt(state, "replicas"), Selector: selectorOf(spec, state), PodLabels: LabelsOf(podLabels),
		Floor: countAt(spec, "autoscaler", "minReplicas"), Operator: operatorOf(u.GroupVersionKind().GroupKind(), spec), ParkerMark: hasParkerMark(u),
	}
	if o.Counted == nil {
		o.Counted = countAt(state, "scale", "replicas")
	}
	for i, entry := range u.GetManagedFields() {
		if entry.Manager == RepairManager {
			o.RepairEntries = append(o.RepairEntries, i)
		}
		owned := fieldsOf(entry).under("spec")
		if owned.has("replicas") {
			o.Writer, o.ViaScale = intern(entry.Manager), entry.Subresource == "scale"
		}
		o.FloorRepaired = o.FloorRepaired || entry.Manager == RepairManager && owned.under("autoscaler").has("minReplicas")
	}
	return o
}

// selectorOf goes by the name of the field. Only the CRD says where /scale finds
// it, and we ask for no right to read CRDs.
func selectorOf(spec, state nested) string {
	for _, place := range []nested{mapAt(state, "scale"), state} {
		for _, key := range slices.Sorted(maps.Keys(place)) {
			if strings.HasSuffix(strings.ToLower(key), "selector") && textAt(place, key) != "" {
				return textAt(place, key)
			}
		}
	}
	var selector metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(mapAt(spec, "selector"), &selector) != nil || selector.Size() == 0 {
		return ""
	}
	return metav1.FormatLabelSelector(&selector)
}

// ScaleInfos are the objects of any resource.
func (c *Client) ScaleInfos(resource Resource) Source[*ScaleInfo] {
	return sourceOf(c, resource.String(), c.Dynamic.Resource(resource).Namespace, TrimScaleInfo, nil)
}
