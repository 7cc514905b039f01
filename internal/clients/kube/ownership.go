package kube

import (
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

// readOwnership goes by field. Changing a field takes it from all other owners,
// while an entry's time is in whole seconds and often ties.
func (h *HPA) readOwnership(entries []metav1.ManagedFieldsEntry, minField, maxField string, behaviorPath ...string) {
	// others has the fields that another manager owns.
	var others struct{ min, up, down bool }
	disabled := DisabledIn(h.Spec.Behavior)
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
		applies := IsApply(entry)
		h.Applied = h.Applied || applies
		// Argo CD and Flux copy an ignored field from the cluster into what they apply.
		copies := entry.Manager == "argocd-controller" || entry.Manager == "kustomize-controller"
		h.MinApplied = h.MinApplied || ownsMin && applies && !copies
		if applies {
			h.Appliers.note(entry.Manager, ownsMin, ownsUp, ownsDown)
		}
		// Any other tool may be one that copies, and a copy of our freeze must not pass for its user's wish.
		if applies && (entry.Manager == machine.Helm || entry.Manager == "kubectl") {
			h.UsersDisabled = autoscaler.Directions{Up: h.UsersDisabled.Up || ownsUp && disabled.Up, Down: h.UsersDisabled.Down || ownsDown && disabled.Down}
		}
		if entry.Manager == DeclaredManager {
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
	h.OurPolicies.Up = disabled.Up && (h.OurPolicies.Up || h.Applied && !others.up)
	h.OurPolicies.Down = disabled.Down && (h.OurPolicies.Down || h.Applied && !others.down)
	h.OurMin = h.OurMin || h.Applied && !others.min && h.Annotations[keys.OriginalMinimum] != ""
}

// IsApply says that an entry of managedFields comes from a server-side apply.
func IsApply(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// DisabledIn says in which directions a behavior forbids scaling.
func DisabledIn(behavior *autoscalingv2.HorizontalPodAutoscalerBehavior) autoscaler.Directions {
	if behavior == nil {
		return autoscaler.Directions{}
	}
	disabled := func(rules *autoscalingv2.HPAScalingRules) bool {
		return rules != nil && rules.SelectPolicy != nil && *rules.SelectPolicy == autoscalingv2.DisabledPolicySelect
	}
	return autoscaler.Directions{Up: disabled(behavior.ScaleUp), Down: disabled(behavior.ScaleDown)}
}
