package kube

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// readOwnership goes by field. Changing a field takes it from all other owners,
// while an entry's time is in whole seconds and often ties.
func (h *HPA) readOwnership(entries []metav1.ManagedFieldsEntry, minField, maxField string, behaviorPath ...string) {
	var minApplied bool
	var latest *metav1.Time
	for _, entry := range entries {
		spec := fieldsOf(entry).under("spec")
		ownsMin, ownsMax := spec.has(minField), spec.has(maxField)
		if entry.Manager == FieldManager {
			h.Ours, h.OurMin = true, h.OurMin || ownsMin
			behavior := spec.under(behaviorPath...)
			h.OurPolicies.Up = h.OurPolicies.Up || behavior.under("scaleUp").has("selectPolicy")
			h.OurPolicies.Down = h.OurPolicies.Down || behavior.under("scaleDown").has("selectPolicy")
			continue
		}
		// Argo CD and Flux copy an ignored field from the cluster into what they apply.
		copies := entry.Manager == "argocd-controller" || entry.Manager == "kustomize-controller"
		minApplied = minApplied || ownsMin && entry.Operation == metav1.ManagedFieldsOperationApply && !copies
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
	h.MinShared = h.OurMin && minApplied
}
