package workload

import (
	"slices"
	"strconv"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/load"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/declared"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

const (
	// defaultWindow is kube-controller-manager's default scale-down window. The
	// cluster's own value cannot be read.
	defaultWindow = 5 * time.Minute
	// kedaGrace is for the last sync of the HPA that KEDA deletes, which leaves no
	// sign that it is over.
	kedaGrace = 5 * time.Second
)

// Autoscaler puts an HPA or a ScaledObject in the machine's terms.
func Autoscaler(h *kube.HPA) autoscaler.Autoscaler {
	a := autoscaler.Autoscaler{
		Object: h.Object(h.Kind()), Target: h.Spec.ScaleTargetRef.Name, Min: h.Min(), Max: h.Spec.MaxReplicas,
		Window: defaultWindow, SawPause: h.SawPause, MarkStands: h.MarkStands,
		Ownership: h.Ownership, Record: h.Annotations[keys.Undo],
	}
	a.ScaledToZero, a.Freeze, a.Pause = h.ScaledToZero, h.Annotations[keys.Freeze], h.Annotations[keys.ManualPause]
	if spare, err := strconv.ParseUint(h.Annotations[keys.OriginalMinimum], 10, 31); err == nil {
		a.SpareMin = new(int32(spare))
	}
	describeBehavior(&a, h)
	b := h.Spec.Behavior
	if b != nil && b.ScaleDown != nil && b.ScaleDown.StabilizationWindowSeconds != nil {
		a.Window = time.Duration(*b.ScaleDown.StabilizationWindowSeconds) * time.Second
	}
	if h.Controller != nil {
		a.Controller = h.Controller.Kind + " " + h.Controller.Name
	}
	if k := h.Keda; k != nil {
		a.Grace, a.MinUnset, a.Pinned, a.WholeLoad = kedaGrace, k.MinUnset, k.Pinned, k.WholeLoad
		a.Idle, a.TooOld, a.UsersPause = k.Idle, h.KedaTooOld(), k.PausedWays
		if k.PausedByUser() {
			a.UsersPause = autoscaler.Both()
		}
		return a
	}
	a.CanFreeze, a.WholeLoad = true, slices.ContainsFunc(h.Spec.Metrics, wholeLoad)
	return a
}

// describeBehavior reads the two policies, and whether the behavior has more to it than those.
func describeBehavior(a *autoscaler.Autoscaler, h *kube.HPA) {
	if h.Spec.Behavior == nil {
		return
	}
	rest := h.Spec.Behavior.DeepCopy()
	takePolicy := func(rules *autoscalingv2.HPAScalingRules) (policy string) {
		if rules != nil && rules.SelectPolicy != nil {
			policy, rules.SelectPolicy = string(*rules.SelectPolicy), nil
		}
		return policy
	}
	a.ScaleUp, a.ScaleDown = takePolicy(rest.ScaleUp), takePolicy(rest.ScaleDown)
	// The comparison is dear, and matters only to a behavior that may be ours.
	if disabled := string(autoscalingv2.DisabledPolicySelect); a.ScaleUp == disabled || a.ScaleDown == disabled || a.Record != "" || a.Freeze != "" {
		a.Tuned = !declared.SameMeaning(autoscalingv2.HorizontalPodAutoscalerSpec{Behavior: rest}, autoscalingv2.HorizontalPodAutoscalerSpec{})
	}
}

// wholeLoad says that a metric gives a count whatever the target's own pods do.
func wholeLoad(m autoscalingv2.MetricSpec) bool {
	target := load.MetricTargets(&m)[m.Type]
	return (m.External != nil || m.Object != nil) && target != nil && target.AverageValue != nil
}

// PausedForHandover goes by the autoscaler and its record alone.
func PausedForHandover(h *kube.HPA) bool {
	stored, _ := record.Parse(h.Annotations[keys.Undo]) // one that cannot be read tells of no pause
	return h.Paused() || stored.Undo.Pauses() && Autoscaler(h).DisabledBy(*stored.Undo).Up
}

// ReportAutoscaler puts an autoscaler as users see it.
func ReportAutoscaler(h *kube.HPA) status.Autoscaler {
	return status.Autoscaler{
		Kind: string(h.Kind()), Name: h.Name, Target: h.Slot(), MinReplicas: h.Min(), MaxReplicas: h.Spec.MaxReplicas,
		Paused: PausedForHandover(h) || h.Keda.PausedByUser() || h.Annotations[keys.Freeze]+h.Annotations[keys.Undo] != "" && Autoscaler(h).Frozen(),
	}
}
