package kubewrite

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// patchAutoscaler is the write by which every claim on an HPA or a ScaledObject is met.
func patchAutoscaler(ctx context.Context, c *kube.Client, target Target, aim machine.Patch) error {
	annotations := recordAnnotations(aim)
	spec := &specPatch{ScaleTargetRef: &namePatch{aim.Target}, MinReplicas: &aim.Min, MaxReplicas: aim.Max, Behavior: hpaBehavior(aim)}
	h := target.Autoscaler
	if annotations[keys.AppliedBy] = appliersOf(h); h.Keda != nil {
		var pause map[string]*string
		pause, spec = kedaPatch(h, aim)
		maps.Copy(annotations, pause)
		if _, pauses := record.SlotOf(aim.Target); !pauses {
			annotations[keys.Metrics] = nil
		} else if !h.Paused() {
			annotations[keys.Metrics] = metricsOfKedasHPA(ctx, c, h)
		}
	}
	written, err := sendMergePatch(ctx, c, target, kube.FieldManager, mergePatch{Metadata: metadataPatch{ResourceVersion: target.Version, Annotations: annotations}, Spec: spec})
	if err != nil {
		return err
	}
	// Without a record this is the last write but one, and the last gives up all fields.
	if aim.Record != "" {
		shedSpec(ctx, c, target, written)
	}
	if h.Keda == nil || !aim.Freeze && aim.ScaleUp == nil && aim.ScaleDown == nil {
		return nil
	}
	if err := thawKedasHPA(ctx, c, target.Namespace, target.Name); err != nil {
		// The patch was made, so this must not pass for a denial of it.
		return fmt.Errorf("the HPA that KEDA keeps for it: %s", err.Error())
	}
	return nil
}

// recordAnnotations are those that go with a patch. A nil value removes one.
func recordAnnotations(aim machine.Patch) map[string]*string {
	annotations := map[string]*string{keys.OriginalMinimum: nil}
	if aim.SpareMin != nil {
		annotations[keys.OriginalMinimum] = new(strconv.Itoa(int(*aim.SpareMin)))
	}
	switch {
	case aim.Freeze && aim.Record == "":
		annotations[keys.Freeze] = nil
	case aim.Freeze:
		annotations[keys.Freeze], annotations[keys.Undo] = &aim.Record, nil
	case aim.Record != "":
		annotations[keys.Freeze], annotations[keys.Undo] = nil, &aim.Record
	}
	return annotations
}

// markStatus changes only a message, since other tools judge an HPA by the rest of its conditions. A write to an HPA's status may set annotations too.
func markStatus(ctx context.Context, c *kube.Client, target Target, record string) error {
	_, err := patchCondition(ctx, c, target, map[string]*string{keys.Undo: &record}, conditionPatch{Type: autoscalingv2.AbleToScale, Message: kube.MarkMessage})
	return err
}

// setScaledToZero also gives up the field ownership that this brings.
func setScaledToZero(ctx context.Context, c *kube.Client, target Target, scaled bool) error {
	condition := conditionPatch{autoscalingv2.ScaledToZero, corev1.ConditionFalse, "NotScaledToZero", "Handover: the active slot changed at zero replicas"}
	if scaled {
		condition.Status, condition.Reason = corev1.ConditionTrue, "ScaledToZero"
	}
	h, err := patchCondition(ctx, c, target, nil, condition)
	if err != nil {
		return err
	}
	target.Version = h.ResourceVersion
	return disown(ctx, c, target)
}

type conditionPatch struct {
	Type    autoscalingv2.HorizontalPodAutoscalerConditionType `json:"type"`
	Status  corev1.ConditionStatus                             `json:"status,omitempty"`
	Reason  string                                             `json:"reason,omitempty"`
	Message string                                             `json:"message"`
}

func patchCondition(ctx context.Context, c *kube.Client, target Target, annotations map[string]*string, change conditionPatch) (*autoscalingv2.HorizontalPodAutoscaler, error) {
	metadata, _ := json.Marshal(metadataPatch{ResourceVersion: target.Version, Annotations: annotations}) // strings
	condition, _ := json.Marshal(change)
	patch := fmt.Appendf(nil, `{"metadata":%s,"status":{"conditions":[%s]}}`, metadata, condition)
	return c.Typed.AutoscalingV2().HorizontalPodAutoscalers(target.Namespace).Patch(ctx, target.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: kube.FieldManager}, "status")
}
