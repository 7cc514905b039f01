// Package declared decides what it takes to make a workload's HPA as the config
// declares it. It does no I/O.
package declared

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubewrite"
	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
)

// Input is one workload.
type Input struct {
	Coordinator, Namespace string
	// Wanted is nil if nothing is declared.
	Wanted *config.Autoscaler
	// Name is free for a new HPA.
	Name string
	// Keep says that an HPA of ours stays although nothing declares it now.
	Keep bool

	HPAs []*kube.HPA
	// Describe puts one of those in the terms of claims.
	Describe func(*kube.HPA) autoscaler.Autoscaler
	Slots    [2]handover.Slot
	State    machine.State
}

// Plan is the next write, if any, and what the user should know.
type Plan struct {
	Change *Change
	// Ignored says which part of the declaration cannot be met, and Cure how it could.
	Ignored, Cure string
}

// Change is one write. Exactly one of its first four fields is set.
type Change struct {
	Create *autoscalingv2.HorizontalPodAutoscaler
	Update *kubewrite.HPAUpdate
	Delete *kube.HPA
	Wake   *machine.Action
	// Reason and Says make the Event.
	Reason, Says string
	// Rival is who last wrote what this write changes.
	Rival string
}

// Decide returns the plan for a workload.
func Decide(in Input) Plan {
	if doomed := in.doomed(); doomed != nil {
		return Plan{Change: &Change{Delete: doomed, Reason: "AutoscalerDeleted", Says: "delete HPA " + doomed.Name}}
	}
	switch {
	case in.Wanted == nil:
		return Plan{}
	case len(in.HPAs) == 0 && in.Wanted.MaxReplicas == nil:
		return Plan{Ignored: "only minReplicas is declared, and there is no HPA to set it on", Cure: "add maxReplicas to have one made"}
	case len(in.HPAs) == 0:
		return Plan{Change: in.create()}
	}
	var plan Plan
	for _, h := range in.HPAs {
		if h.Keda != nil {
			return Plan{Ignored: "the workload is scaled by the ScaledObject " + h.Name, Cure: "set the bounds there"}
		}
		if h.Controller != nil {
			plan.Ignored, plan.Cure = fmt.Sprintf("HPA %s is controlled by %s %s", h.Name, h.Controller.Kind, h.Controller.Name), "set the bounds there"
			return plan
		}
		if !in.ours(h) && (len(in.Wanted.Metrics) > 0 || in.Wanted.Behavior != nil) {
			plan.Ignored = fmt.Sprintf("Handover did not make HPA %s, so it sets its bounds but not its metrics or behavior", h.Name)
			plan.Cure = "delete that HPA, or declare only minReplicas and maxReplicas"
		}
		plan.Change = cmp.Or(plan.Change, in.update(h))
	}
	plan.Change = cmp.Or(plan.Change, in.wake())
	return plan
}

func (in Input) ours(h *kube.HPA) bool {
	maker, _, _ := strings.Cut(h.Declared, " ")
	return h.Declared != "" && maker == in.Coordinator
}

// doomed is an HPA of ours that is no longer declared, or whose target has got
// another. In a handover it may carry the record, so it stays until the end.
func (in Input) doomed() *kube.HPA {
	for _, h := range in.HPAs {
		crowded := slices.ContainsFunc(in.HPAs, func(other *kube.HPA) bool { return !in.ours(other) && other.Slot() == h.Slot() })
		if in.ours(h) && (crowded && !h.Paused() || in.Wanted == nil && !in.Keep && in.State.Handover == nil) {
			return h
		}
	}
	return nil
}

// mark also notes the tolerances, which a server without that feature drops.
func (in Input) mark() string {
	mark := in.Coordinator
	if b := in.Wanted.Behavior; b != nil {
		for i, rules := range []*autoscalingv2.HPAScalingRules{b.ScaleUp, b.ScaleDown} {
			if rules != nil && rules.Tolerance != nil {
				mark += fmt.Sprintf(" %s=%s", []string{"up", "down"}[i], new(rules.Tolerance.DeepCopy()))
			}
		}
	}
	return mark
}

// bounds lays the declared bounds over an HPA's. The one that is declared moves
// the other out of its way, and the minimum wins.
func (in Input) bounds(low, high int32) (newLow, newHigh int32, moved string) {
	newLow, newHigh = ptr.Deref(in.Wanted.MinReplicas, low), ptr.Deref(in.Wanted.MaxReplicas, high)
	switch {
	case newLow <= newHigh:
		return newLow, newHigh, ""
	case in.Wanted.MinReplicas != nil:
		return newLow, newLow, fmt.Sprintf("; the minimum is above the maximum of %d, so that is raised too", newHigh)
	}
	return newHigh, newHigh, fmt.Sprintf("; the maximum is below the minimum of %d, so that is lowered too", newLow)
}

func (in Input) home() (handover.Slot, bool) {
	name := in.State.Active
	if h := in.State.Handover; h != nil && !h.Filled {
		name = h.Plan.From
	}
	slot, other := in.Slots[0], in.Slots[1]
	if slot.Missing || !other.Missing && (other.Name == name || name == "" && other.Spec > slot.Spec) {
		slot = other
	}
	return slot, !slot.Missing
}

func (in Input) create() *Change {
	slot, found := in.home()
	if !found {
		return nil
	}
	low, high, moved := in.bounds(1, 0)
	return &Change{Reason: "AutoscalerCreated", Says: fmt.Sprintf("create HPA %s for %d to %d replicas%s", in.Name, low, high, moved),
		Create: &autoscalingv2.HorizontalPodAutoscaler{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: in.Namespace, Name: in.Name,
				Labels: map[string]string{"app.kubernetes.io/managed-by": "handover"}, Annotations: map[string]string{keys.Declared: in.mark()},
			},
			Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
				ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: slot.Name},
				MinReplicas:    &low, MaxReplicas: high, Metrics: in.Wanted.Metrics, Behavior: in.Wanted.Behavior,
			},
		}}
}

// update is the declaration's claim. Whoever holds the HPA ranks higher, so what that has set stays, and its record learns of the declared minimum.
func (in Input) update(h *kube.HPA) *Change {
	a, want := in.Describe(h), *h.Spec.DeepCopy()
	update := &kubewrite.HPAUpdate{HPA: h, Whole: in.ours(h)}
	written := a.AsRecorded()
	if update.Whole {
		written.Min, update.Mark = 1, in.mark()
		want.Metrics, want.Behavior = in.Wanted.Metrics, in.Wanted.Behavior
	}
	if a.Freeze != "" || written.ScaleDown != a.ScaleDown || written.ScaleUp != a.ScaleUp {
		update.Mark, want.Behavior = h.Declared, h.Spec.Behavior
	}
	low, high, moved := in.bounds(written.Min, written.Max)
	var possible bool
	if update.Held, possible = a.Amend(autoscaler.ByDeclaration, autoscaler.Claim{By: autoscaler.ByDeclaration, Min: &low, Max: &high}); !possible {
		return nil
	}
	want.MinReplicas, want.MaxReplicas = &update.Held.Min, high
	recorded := update.Held.Record == "" || low == a.AsRecorded().Min
	if recorded && (!update.Whole || h.Declared == update.Mark) && SameMeaning(withoutDropped(want, h.Spec), h.Spec) {
		return nil
	}
	update.Spec = want
	rival := h.Writer
	if *want.MinReplicas != h.Min() {
		rival = cmp.Or(h.Writers.Min, rival)
	} else if high != h.Spec.MaxReplicas {
		rival = cmp.Or(h.Writers.Max, rival)
	}
	return &Change{Update: update, Rival: rival, Reason: "AutoscalerUpdated", Says: fmt.Sprintf("update HPA %s, for %d to %d replicas%s", h.Name, low, high, moved)}
}

func withoutDropped(want, live autoscalingv2.HorizontalPodAutoscalerSpec) autoscalingv2.HorizontalPodAutoscalerSpec {
	want, live = complete(want), complete(live)
	if live.Behavior.ScaleUp.Tolerance == nil && live.Behavior.ScaleDown.Tolerance == nil {
		want.Behavior.ScaleUp.Tolerance, want.Behavior.ScaleDown.Tolerance = nil, nil
	}
	return want
}

// wake starts a workload at zero, which no HPA does. It never touches a count
// above zero: that is the HPA's.
func (in Input) wake() *Change {
	slot, found := in.home()
	i := slices.IndexFunc(in.HPAs, func(h *kube.HPA) bool { return h.Spec.ScaleTargetRef.Name == slot.Name })
	if i < 0 {
		i = 0 // a lone HPA on the twin, which the machine brings across once there are replicas
	}
	if !found || in.State.Phase != machine.Steady || in.Slots[0].Spec+in.Slots[1].Spec > 0 || in.HPAs[i].Min() < 1 {
		return nil
	}
	action := &machine.Action{Object: slot.Object, Scale: &machine.Scale{To: in.HPAs[i].Min()}}
	return &Change{Wake: action, Rival: slot.Writer, Reason: "StartedFromZero", Says: action.String()}
}
