package kubewrite

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

func readAppliers(annotations map[string]string) (a kube.Appliers) {
	_ = json.Unmarshal([]byte(annotations[keys.AppliedBy]), &a) // what cannot be read stays with no owner
	return a
}

// appliersOf is the annotation that remembers them, since a change takes a field from its owner. It is nil if there are none.
func appliersOf(h *kube.HPA) *string {
	a := readAppliers(h.Annotations)
	a = kube.Appliers{Min: cmp.Or(h.Appliers.Min, a.Min), ScaleUp: cmp.Or(h.Appliers.ScaleUp, a.ScaleUp), ScaleDown: cmp.Or(h.Appliers.ScaleDown, a.ScaleDown)}
	if a == (kube.Appliers{}) {
		return nil
	}
	text, _ := json.Marshal(a) // strings
	return new(string(text))
}

// returnFields makes each tool an owner of its fields again. Otherwise a line that is removed from its manifest would stay in force.
func returnFields(entries []metav1.ManagedFieldsEntry, kind machine.Kind, a kube.Appliers) {
	minimum, behavior := "minReplicas", []string{"behavior"}
	if kind == machine.KindScaledObject {
		minimum, behavior = "minReplicaCount", []string{"advanced", "horizontalPodAutoscalerConfig", "behavior"}
	}
	give := func(manager string, names ...string) {
		i := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == manager && kube.IsApply(entry) })
		set := &fieldpath.Set{}
		if manager == "" || i < 0 || entries[i].FieldsV1 == nil || set.FromJSON(bytes.NewReader(entries[i].FieldsV1.GetRawBytes())) != nil {
			return
		}
		var path fieldpath.Path
		for _, name := range append([]string{"spec"}, names...) {
			path = append(path, fieldpath.PathElement{FieldName: &name})
		}
		set.Insert(path)
		text, _ := set.ToJSON() // it was read from JSON
		entries[i].FieldsV1 = metav1.NewFieldsV1(string(text))
	}
	give(a.Min, minimum)
	give(a.ScaleUp, slices.Concat(behavior, []string{"scaleUp", "selectPolicy"})...)
	give(a.ScaleDown, slices.Concat(behavior, []string{"scaleDown", "selectPolicy"})...)
}

// shedTries outlasts a write to the status, which may reorder the entries.
const shedTries = 3

// shedSpec gives up our ownership of a spec that some tool applies server-side, since its next apply would fail
// on a conflict. That apply now takes the fields that it states, and the others stay as we set them.
func shedSpec(ctx context.Context, c *kube.Client, target Target, object *metav1.PartialObjectMetadata) {
	resource := c.Metadata.Resource(target.Resource).Namespace(target.Namespace)
	for range shedTries {
		i := slices.IndexFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == kube.FieldManager && kube.OwnsSpec(entry)
		})
		if i < 0 || !slices.ContainsFunc(object.ManagedFields, kube.IsApply) {
			return
		}
		entry := []string{"metadata", "managedFields", strconv.Itoa(i)}
		body, _ := json.Marshal([]kube.Edit{ // strings
			kube.Test(kube.FieldManager, append(entry, "manager")...), kube.Remove(append(entry, "fieldsV1", "f:spec")...),
		})
		_, err := resource.Patch(ctx, target.Name, types.JSONPatchType, body, metav1.PatchOptions{FieldManager: kube.FieldManager})
		if err == nil {
			return
		}
		// The write before this one has been made, so its caller must not hear of a failure. The next write tries again.
		if object, err = resource.Get(ctx, target.Name, metav1.GetOptions{}); err != nil {
			return
		}
	}
}

func disown(ctx context.Context, c *kube.Client, target Target) error {
	object, err := c.Metadata.Resource(target.Resource).Namespace(target.Namespace).Get(ctx, target.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	// While the record is there, a thaw that a crash has cut short is finished.
	if target.Kind == machine.KindScaledObject && object.Annotations[keys.Freeze] != "" {
		if err := thawKedasHPA(ctx, c, target.Namespace, target.Name); err != nil {
			return err
		}
	}
	kept := slices.DeleteFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == kube.FieldManager })
	if returnFields(kept, target.Kind, readAppliers(object.Annotations)); len(kept) == 0 {
		// An empty list means "no change"; one empty entry clears it.
		kept = []metav1.ManagedFieldsEntry{{}}
	}
	gone := map[string]*string{keys.Undo: nil, keys.Freeze: nil, keys.Paused: nil, keys.OriginalMinimum: nil, keys.Metrics: nil, keys.AppliedBy: nil}
	_, err = sendMergePatch(ctx, c, target, kube.FieldManager, mergePatch{Metadata: metadataPatch{ResourceVersion: target.Version, Annotations: gone, ManagedFields: kept}})
	return err
}
