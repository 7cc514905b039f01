package kubewrite

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// steer tests the generation and not the resourceVersion, which each pod that starts would make stale. A change of annotations raises it too.
func steer(ctx context.Context, c *kube.Client, target Target, s machine.Steer) error {
	edits := []kube.Edit{kube.Test(target.UID, "metadata", "uid"), kube.Test(s.Generation, "metadata", "generation")}
	if target.Bare {
		edits = append(edits, kube.TestAbsent("metadata", "annotations"), kube.Set(map[string]string{}, "metadata", "annotations"))
	}
	for _, a := range s.Annotations {
		if edits = append(edits, kube.Set(a.Value, "metadata", "annotations", a.Key)); a.Value == "" {
			edits = append(edits, kube.Remove("metadata", "annotations", a.Key))
		}
	}
	set := func(changed bool, edit kube.Edit) {
		if changed {
			edits = append(edits, edit)
		}
	}
	set(s.From.MaxSurge != s.To.MaxSurge, kube.Set(intstr.Parse(s.To.MaxSurge), "spec", "strategy", "rollingUpdate", "maxSurge"))
	set(s.From.MaxUnavailable != s.To.MaxUnavailable, kube.Set(intstr.Parse(s.To.MaxUnavailable), "spec", "strategy", "rollingUpdate", "maxUnavailable"))
	set(s.From.MinReady != s.To.MinReady, kube.Set(s.To.MinReady, "spec", "minReadySeconds"))
	set(s.From.Deadline != s.To.Deadline, kube.Set(s.To.Deadline, "spec", "progressDeadlineSeconds"))
	set(s.From.Paused != s.To.Paused, kube.Set(s.To.Paused, "spec", "paused"))
	body, _ := json.Marshal(edits) // strings and numbers
	written, err := c.Metadata.Resource(target.Resource).Namespace(target.Namespace).Patch(ctx, target.Name, types.JSONPatchType, body, metav1.PatchOptions{FieldManager: kube.FieldManager})
	if err != nil {
		return asConflict(err, target)
	}
	GiveBackFields(ctx, c, target, kube.FieldManager, written, s.Record == "")
	return nil
}

// GiveBackFields follows a write to a Deployment that some tool applies server-side. That tool owns again what the write took from it,
// so its next apply meets no conflict, and a line that leaves its manifest still goes. With all, the manager's whole entry goes in any case.
func GiveBackFields(ctx context.Context, c *kube.Client, target Target, manager string, written *metav1.PartialObjectMetadata, all bool) {
	resource, object := c.Metadata.Resource(target.Resource).Namespace(target.Namespace), written
	for range shedTries {
		entries, applied := object.ManagedFields, slices.ContainsFunc(object.ManagedFields, kube.IsApply)
		edits := []kube.Edit{kube.Test(object.Generation, "metadata", "generation")}
		path := func(i int, more ...string) []string {
			return append([]string{"metadata", "managedFields", strconv.Itoa(i)}, more...)
		}
		holds := slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == manager && kube.OwnsInSpec(entry, "minReadySeconds")
		})
		for i, entry := range entries {
			was := slices.IndexFunc(target.Owners, func(old metav1.ManagedFieldsEntry) bool { return kube.IsApply(old) && old.Manager == entry.Manager })
			if kube.IsApply(entry) && was >= 0 && object.Generation == written.Generation {
				edits = append(edits, kube.Test(entry.Manager, path(i, "manager")...), kube.Set(target.Owners[was].FieldsV1, path(i, "fieldsV1")...))
				if holds && kube.OwnsInSpec(target.Owners[was], "progressDeadlineSeconds") {
					// The API server would refuse that tool's deadline beside our longer minReadySeconds, so its apply has to lift the hold too.
					edits = append(edits, kube.Set(map[string]string{}, path(i, "fieldsV1", "f:spec", "f:minReadySeconds")...))
				}
			}
		}
		switch ours := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == manager && entry.Subresource == "" }); {
		case ours >= 0 && all:
			edits = append(edits, kube.Test(manager, path(ours, "manager")...), kube.Remove(path(ours)...))
		case ours >= 0 && applied && kube.HasSpec(entries[ours]):
			edits = append(edits, kube.Test(manager, path(ours, "manager")...), kube.Remove(path(ours, "fieldsV1", "f:spec")...))
		default:
			return
		}
		body, _ := json.Marshal(edits) // strings and JSON
		_, err := resource.Patch(ctx, target.Name, types.JSONPatchType, body, metav1.PatchOptions{FieldManager: manager})
		if err == nil {
			return
		}
		// The write before this one has been made, so its caller must not hear of a failure. The next pass tries again.
		if object, err = resource.Get(ctx, target.Name, metav1.GetOptions{}); err != nil {
			return
		}
	}
}
