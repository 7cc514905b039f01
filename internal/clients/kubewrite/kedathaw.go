package kubewrite

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// kedaManager is not FieldManager, whose entry says that there is something to undo.
const kedaManager = kube.FieldManager + "-keda"

// kedaSeesRemovals is a KEDA that is sure to notice a field that has gone from a ScaledObject's behavior.
var kedaSeesRemovals = version.MajorMinor(2, 19)

// thawKedasHPA enables on KEDA's HPA each direction that its ScaledObject no longer disables.
// An older KEDA would leave it disabled for good.
func thawKedasHPA(ctx context.Context, c *kube.Client, namespace, scaledObject string) error {
	object, err := c.ScaledObject(ctx, namespace, scaledObject)
	if object == nil {
		return err
	}
	h, err := c.HPA(ctx, namespace, object.Keda.HPAName)
	if h == nil || !h.OfKeda() || h.Controller.Name != scaledObject {
		return err
	}
	if v, err := version.ParseGeneric(h.KedaVersion); err == nil && !object.Keda.OwnVersion && v.AtLeast(kedaSeesRemovals) {
		return nil
	}
	var thaw behaviorPatch
	wanted, has := kube.DisabledIn(object.Spec.Behavior), kube.DisabledIn(h.Spec.Behavior)
	if has.Up && !wanted.Up && !object.Keda.PausedWays.Up {
		thaw.ScaleUp = &policyPatch{}
	}
	if has.Down && !wanted.Down && !object.Keda.PausedWays.Down {
		thaw.ScaleDown = &policyPatch{}
	}
	if thaw == (behaviorPatch{}) {
		return nil
	}
	behavior, _ := json.Marshal(thaw) // nulls
	patch := []byte(`{"spec":{"behavior":` + string(behavior) + `}}`)
	_, err = c.Typed.AutoscalingV2().HorizontalPodAutoscalers(namespace).Patch(ctx, h.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kedaManager})
	return err
}
