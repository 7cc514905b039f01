package kube

import (
	"bytes"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// owns says whether an entry covers a field directly under spec. No field
// deeper in a Deployment's or an HPA's spec has the names that are asked for.
func owns(entry metav1.ManagedFieldsEntry, field string) bool {
	return entry.Subresource != "status" && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`))
}

// targetName matches the name in scaleTargetRef, or all of it where it is atomic.
var targetName = regexp.MustCompile(`"f:scaleTargetRef":\{(\}|("[^"]*":\{\},)*"f:name")`)

// readOwnership goes by field. Changing a field takes it from all other owners,
// while an entry's time is in whole seconds and often ties.
func (h *HPA) readOwnership(entries []metav1.ManagedFieldsEntry, minField, maxField string) {
	var minOurs, minApplied bool
	var latest *metav1.Time
	for _, entry := range entries {
		ownsMin, ownsMax, ownsTarget := owns(entry, minField), owns(entry, maxField), owns(entry, "scaleTargetRef")
		if entry.Manager == FieldManager {
			h.Ours, minOurs = true, minOurs || ownsMin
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
		if h.Writers.Target == "" && ownsTarget && targetName.Match(entry.FieldsV1.GetRawBytes()) {
			h.Writers.Target = writer
		}
		if (ownsMin || ownsMax || ownsTarget || owns(entry, "metrics") || owns(entry, "behavior")) && (h.Writer == "" || latest.Before(entry.Time) || latest.Equal(entry.Time) && writer == h.Writers.Target) {
			h.Writer, latest = writer, entry.Time
		}
	}
	h.MinShared = minOurs && minApplied
}
