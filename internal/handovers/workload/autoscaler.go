package workload

import (
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/handovers/declared"
	"github.com/handover-dev/handover/internal/input/config"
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

// autoscaler puts an HPA or a ScaledObject in the machine's terms.
func autoscaler(h *kube.HPA) fsm.Autoscaler {
	a := fsm.Autoscaler{
		Object: h.Object(h.Kind()), Target: h.Spec.ScaleTargetRef.Name, Min: h.Min(), Max: h.Spec.MaxReplicas,
		Window: defaultWindow, SawTarget: h.TargetMissing, Desired: h.Activity.Desired, Rise: h.Rise,
		Writer: h.Writer, Writers: h.Writers, MinShared: h.MinShared, Ours: h.Ours, Record: h.Annotations[keys.Undo],
	}
	a.ScaledToZero = h.ScaledToZero
	b := h.Spec.Behavior
	if b != nil && b.ScaleDown != nil && b.ScaleDown.StabilizationWindowSeconds != nil {
		a.Window = time.Duration(*b.ScaleDown.StabilizationWindowSeconds) * time.Second
	}
	if h.Controller != nil {
		a.Controller = h.Controller.Kind + " " + h.Controller.Name
	}
	if k := h.Keda; k != nil {
		a.Grace, a.MinUnset, a.Pinned, a.WholeLoad = kedaGrace, k.MinUnset, k.Pinned, k.WholeLoad
		a.Idle, a.TooOld = k.Idle, h.KedaTooOld()
		return a
	}
	a.CanFollow, a.WholeLoad = true, slices.ContainsFunc(h.Spec.Metrics, wholeLoad)
	if b != nil && b.ScaleDown != nil && b.ScaleDown.SelectPolicy != nil {
		a.ScaleDown = string(*b.ScaleDown.SelectPolicy)
		if *b.ScaleDown.SelectPolicy == autoscalingv2.DisabledPolicySelect || a.Record != "" {
			rest := b.DeepCopy()
			rest.ScaleDown.SelectPolicy = nil
			a.Tuned = !declared.SameMeaning(autoscalingv2.HorizontalPodAutoscalerSpec{Behavior: rest}, autoscalingv2.HorizontalPodAutoscalerSpec{})
		}
	}
	return a
}

// wholeLoad says that a metric gives a count whatever the target's own pods do.
func wholeLoad(m autoscalingv2.MetricSpec) bool {
	target := config.MetricTargets(&m)[m.Type]
	return (m.External != nil || m.Object != nil) && target != nil && target.AverageValue != nil
}

func reportAutoscaler(h *kube.HPA) status.Autoscaler {
	record, err := fsm.ParseRecord(h.Annotations[keys.Undo])
	return status.Autoscaler{
		Kind: string(h.Kind()), Name: h.Name, Target: h.Slot(), MinReplicas: h.Min(), MaxReplicas: h.Spec.MaxReplicas,
		Paused: h.Paused() || h.Keda.PausedByUser(), ScaleUpOnly: err == nil && record.Undo != nil && record.Undo.ScaleDown != nil,
	}
}
