package kube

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

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

// declaredManager writes what the config declares. It is not FieldManager, whose
// entries are removed at the end of each handover.
const declaredManager = "handover-declared"

// HPAUpdate sets an HPA's bounds, and with Whole its metrics, behavior and mark too.
type HPAUpdate struct {
	HPA   *HPA
	Spec  autoscalingv2.HorizontalPodAutoscalerSpec
	Whole bool
	Mark  string
	// Held has the record of whoever holds the HPA, brought up to date.
	Held machine.Patch
}

// declaredMark goes by field ownership as well, since a copy of an HPA of ours
// has our annotation but is not ours to delete.
func declaredMark(h *autoscalingv2.HorizontalPodAutoscaler) string {
	if slices.ContainsFunc(h.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == declaredManager && fieldsOf(entry).under("metadata", "annotations").has(keys.Declared)
	}) {
		return h.Annotations[keys.Declared]
	}
	return ""
}

// CreateHPA makes an HPA, unless the API server knows of one for the slots that
// the cache has not shown yet.
func (c *Client) CreateHPA(ctx context.Context, h *autoscalingv2.HorizontalPodAutoscaler, slots [2]string) (*HPA, error) {
	others, _, err := c.hpas().all(ctx, h.Namespace)
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		if other.Slot() != "" && slices.Contains(slots[:], other.Slot()) {
			return other, ErrHasAutoscaler
		}
	}
	made, err := c.Typed.AutoscalingV2().HorizontalPodAutoscalers(h.Namespace).Create(ctx, h, metav1.CreateOptions{FieldManager: declaredManager})
	if err != nil {
		return nil, err
	}
	return TrimHPA(made), nil
}

// ErrHasAutoscaler comes with the HPA that CreateHPA found.
var ErrHasAutoscaler = errors.New("the workload has an HPA")

// UpdateHPA uses a JSON patch, since a merge patch could not remove a policy.
func (c *Client) UpdateHPA(ctx context.Context, update HPAUpdate) error {
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q}`, update.HPA.Version)
	if update.Held.Record != "" {
		for key, value := range recordAnnotations(update.Held) {
			if path := []string{"metadata", "annotations", key}; value != nil {
				edit, _ := json.Marshal(Set(*value, path...)) // strings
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
		Patch(ctx, update.HPA.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: declaredManager})
	return err
}

// DeleteHPA deletes an HPA only as it was read.
func (c *Client) DeleteHPA(ctx context.Context, h *HPA) error {
	return c.Typed.AutoscalingV2().HorizontalPodAutoscalers(h.Namespace).
		Delete(ctx, h.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(types.UID(h.UID)), ResourceVersion: &h.Version}})
}
