package kubewrite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

// HPAUpdate sets an HPA's bounds, and with Whole its metrics, behavior and mark too.
type HPAUpdate struct {
	HPA   *kube.HPA
	Spec  autoscalingv2.HorizontalPodAutoscalerSpec
	Whole bool
	Mark  string
	// Held has the record of whoever holds the HPA, brought up to date.
	Held machine.Patch
}

// CreateHPA makes an HPA, unless the API server knows of one for the slots that
// the cache has not shown yet.
func CreateHPA(ctx context.Context, c *kube.Client, h *autoscalingv2.HorizontalPodAutoscaler, slots [2]string) (*kube.HPA, error) {
	others, _, err := c.HPAs().ListWithVersion(ctx, h.Namespace)
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		if other.Slot() != "" && slices.Contains(slots[:], other.Slot()) {
			return other, ErrHasAutoscaler
		}
	}
	made, err := c.Typed.AutoscalingV2().HorizontalPodAutoscalers(h.Namespace).Create(ctx, h, metav1.CreateOptions{FieldManager: kube.DeclaredManager})
	if err != nil {
		return nil, err
	}
	return kube.TrimHPA(made), nil
}

// ErrHasAutoscaler comes with the HPA that CreateHPA found.
var ErrHasAutoscaler = errors.New("the workload has an HPA")

// UpdateHPA uses a JSON patch, since a merge patch could not remove a policy.
func UpdateHPA(ctx context.Context, c *kube.Client, update HPAUpdate) error {
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q}`, update.HPA.Version)
	if update.Held.Record != "" {
		for key, value := range recordAnnotations(update.Held) {
			if path := []string{"metadata", "annotations", key}; value != nil {
				edit, _ := json.Marshal(kube.Set(*value, path...)) // strings
				patch = fmt.Appendf(patch, ",%s", edit)
			}
		}
	}
	if update.Whole {
		spec, err := json.Marshal(update.Spec)
		if err != nil {
			return err
		}
		patch = fmt.Appendf(patch, `,{"op":"add","path":"/spec","value":%s},{"op":"add","path":"/metadata/annotations/%s","value":%q}]`,
			spec, strings.ReplaceAll(keys.Declared, "/", "~1"), update.Mark)
	} else {
		patch = fmt.Appendf(patch, `,{"op":"add","path":"/spec/minReplicas","value":%d},{"op":"add","path":"/spec/maxReplicas","value":%d}]`,
			*update.Spec.MinReplicas, update.Spec.MaxReplicas)
	}
	_, err := c.Typed.AutoscalingV2().HorizontalPodAutoscalers(update.HPA.Namespace).
		Patch(ctx, update.HPA.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: kube.DeclaredManager})
	return err
}

// DeleteHPA deletes an HPA only as it was read.
func DeleteHPA(ctx context.Context, c *kube.Client, h *kube.HPA) error {
	return c.Typed.AutoscalingV2().HorizontalPodAutoscalers(h.Namespace).
		Delete(ctx, h.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(types.UID(h.UID)), ResourceVersion: &h.Version}})
}
