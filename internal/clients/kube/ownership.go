package kube

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/keys"
)

// readOwnership goes by field. Changing a field takes it from all other owners,
// while an entry's time is in whole seconds and often ties.
func (h *HPA) readOwnership(entries []metav1.ManagedFieldsEntry, minField, maxField string, behaviorPath ...string) {
	// others has the fields that another manager owns.
	var others struct{ min, up, down bool }
	var latest *metav1.Time
	for _, entry := range entries {
		spec := fieldsOf(entry).under("spec")
		ownsMin, ownsMax := spec.has(minField), spec.has(maxField)
		behavior := spec.under(behaviorPath...)
		ownsUp, ownsDown := behavior.under("scaleUp").has("selectPolicy"), behavior.under("scaleDown").has("selectPolicy")
		if entry.Manager == FieldManager {
			h.Ours, h.OurMin = true, h.OurMin || ownsMin
			h.OurPolicies = autoscaler.Directions{Up: h.OurPolicies.Up || ownsUp, Down: h.OurPolicies.Down || ownsDown}
			continue
		}
		others.min, others.up, others.down = others.min || ownsMin, others.up || ownsUp, others.down || ownsDown
		applies := isApply(entry)
		h.Applied = h.Applied || applies
		// Argo CD and Flux copy an ignored field from the cluster into what they apply.
		copies := entry.Manager == "argocd-controller" || entry.Manager == "kustomize-controller"
		h.MinApplied = h.MinApplied || ownsMin && applies && !copies
		if entry.Manager == declaredManager {
			continue
		}
		writer := intern(entry.Manager)
		// Entries that apply come first. Of two owners, that one would undo a change.
		if h.Writers.Min == "" && ownsMin {
			h.Writers.Min = writer
		}
		if h.Writers.Max == "" && ownsMax {
			h.Writers.Max = writer
		}
		if h.Writers.Target == "" && spec.hasPart("scaleTargetRef", "name") {
			h.Writers.Target = writer
		}
		scales := slices.ContainsFunc([]string{minField, maxField, "scaleTargetRef", "metrics", "behavior"}, spec.has)
		winsTie := latest.Equal(entry.Time) && writer == h.Writers.Target
		if scales && (h.Writer == "" || latest.Before(entry.Time) || winsTie) {
			h.Writer, latest = writer, entry.Time
		}
	}
	// Beside a tool that applies, what we set has no owner. No default disables a policy, and what a user sets has one.
	disabled := disabledIn(h.Spec.Behavior)
	h.OurPolicies.Up = disabled.Up && (h.OurPolicies.Up || h.Applied && !others.up)
	h.OurPolicies.Down = disabled.Down && (h.OurPolicies.Down || h.Applied && !others.down)
	h.OurMin = h.OurMin || h.Applied && !others.min && h.Annotations[keys.OriginalMinimum] != ""
}

func isApply(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// shedTries outlasts a write to the status, which may reorder the entries.
const shedTries = 3

// shedSpec gives up our ownership of a spec that some tool applies server-side, since its next apply would fail
// on a conflict. That apply now takes the fields that it states, and the others stay as we set them.
func (c *Client) shedSpec(ctx context.Context, target Target, object *metav1.PartialObjectMetadata) {
	resource := c.partial.Resource(target.Resource).Namespace(target.Namespace)
	for range shedTries {
		i := slices.IndexFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == FieldManager && fieldsOf(entry).has("spec")
		})
		if i < 0 || !slices.ContainsFunc(object.ManagedFields, isApply) {
			return
		}
		entry := []string{"metadata", "managedFields", strconv.Itoa(i)}
		body, _ := json.Marshal([]Edit{ // strings
			Test(FieldManager, append(entry, "manager")...), {Op: "remove", Path: pointer(append(entry, "fieldsV1", "f:spec"))},
		})
		_, err := resource.Patch(ctx, target.Name, types.JSONPatchType, body, metav1.PatchOptions{FieldManager: FieldManager})
		if err == nil {
			return
		}
		// The write before this one has been made, so its caller must not hear of a failure. The next write tries again.
		if object, err = resource.Get(ctx, target.Name, metav1.GetOptions{}); err != nil {
			return
		}
	}
}

func (c *Client) disown(ctx context.Context, target Target) error {
	object, err := c.partial.Resource(target.Resource).Namespace(target.Namespace).Get(ctx, target.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	// While the record is there, a thaw that a crash has cut short is finished.
	if target.ScaledObject != nil && object.Annotations[keys.Freeze] != "" {
		if err := c.thawKedasHPA(ctx, target.Namespace, target.Name); err != nil {
			return err
		}
	}
	kept := slices.DeleteFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == FieldManager })
	if len(kept) == 0 {
		// An empty list means "no change"; one empty entry clears it.
		kept = []metav1.ManagedFieldsEntry{{}}
	}
	gone := map[string]*string{keys.Undo: nil, keys.Freeze: nil, keys.Paused: nil, keys.OriginalMinimum: nil, keys.Metrics: nil}
	_, err = c.patch(ctx, target, FieldManager, mergePatch{Metadata: metadataPatch{ResourceVersion: target.Version, Annotations: gone, ManagedFields: kept}})
	return err
}
