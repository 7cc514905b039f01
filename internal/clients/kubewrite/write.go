// Package kubewrite makes the writes to the cluster. Each fails if what it was decided on has changed.
package kubewrite

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

// Target is an object to write to.
type Target struct {
	Resource  kube.Resource
	Namespace string
	machine.Object
	// Autoscaler is the object itself, if it is one.
	Autoscaler *kube.HPA
	// Owners are the managedFields of a Deployment that is steered, and Bare says that it has no annotations.
	Owners []metav1.ManagedFieldsEntry
	Bare   bool
}

// mergePatch has every field that Handover patches. It has no room for a pod
// template, so no write of ours can restart a pod.
type mergePatch struct {
	Metadata metadataPatch `json:"metadata"`
	Spec     *specPatch    `json:"spec,omitempty"`
}

type metadataPatch struct {
	UID             string                      `json:"uid,omitempty"`
	ResourceVersion string                      `json:"resourceVersion,omitempty"`
	Annotations     map[string]*string          `json:"annotations,omitempty"`
	ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
}

type specPatch struct {
	ScaleTargetRef *namePatch `json:"scaleTargetRef,omitempty"`
	MinReplicas    *int32     `json:"minReplicas,omitempty"`
	MaxReplicas    int32      `json:"maxReplicas,omitempty"`
	// These are raw since null removes a field.
	Behavior         json.RawMessage `json:"behavior,omitempty"`
	Advanced         json.RawMessage `json:"advanced,omitempty"`
	MinReplicaCount  json.RawMessage `json:"minReplicaCount,omitempty"`
	IdleReplicaCount json.RawMessage `json:"idleReplicaCount,omitempty"`
}

var jsonNull = json.RawMessage("null")

type namePatch struct {
	Name string `json:"name"`
}

// Apply makes one write. It fails if what the action was decided on has changed.
func Apply(ctx context.Context, c *kube.Client, target Target, action machine.Action) error {
	var err error
	switch {
	case action.Scale != nil:
		err = setReplicas(ctx, c, target, *action.Scale)
	case action.Patch != nil:
		err = patchAutoscaler(ctx, c, target, *action.Patch)
	case action.Steer != nil:
		err = steer(ctx, c, target, *action.Steer)
	case action.Route != nil:
		err = setSelector(ctx, c, target, *action.Route)
	case action.Mark != "":
		err = markStatus(ctx, c, target, action.Mark)
	case action.ScaledToZero != nil:
		err = setScaledToZero(ctx, c, target, *action.ScaledToZero)
	case action.Annotate != nil:
		err = Annotate(ctx, c, target, kube.FieldManager, *action.Annotate)
	default:
		err = disown(ctx, c, target)
	}
	if err != nil {
		return fmt.Errorf("cannot %s: %w", action, err)
	}
	return nil
}

// setReplicas tests the count and not the resourceVersion, which every status update
// of a busy Deployment would make stale.
func setReplicas(ctx context.Context, c *kube.Client, target Target, scale machine.Scale) error {
	was, _ := json.Marshal(autoscalingv1.ScaleSpec{Replicas: scale.From}) // a number
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"test","path":"/spec","value":%s},{"op":"add","path":"/spec/replicas","value":%d}]`,
		target.UID, was, scale.To)
	err := c.Typed.AppsV1().RESTClient().Patch(types.JSONPatchType).Namespace(target.Namespace).Resource(target.Resource.Resource).Name(target.Name).
		SubResource("scale").Param("fieldManager", kube.FieldManager).Body(patch).Do(ctx).Error()
	return asConflict(err, target)
}

// setSelector replaces the selector whole, which a merge patch would not.
func setSelector(ctx context.Context, c *kube.Client, target Target, route machine.Route) error {
	selector, _ := json.Marshal(maps.Collect(kube.Labels(route.Selector).All())) // strings
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q},{"op":"add","path":"/spec/selector","value":%s}]`, target.Version, selector)
	_, err := c.Typed.CoreV1().Services(target.Namespace).Patch(ctx, target.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: kube.FieldManager})
	return err
}

// Annotate sets or removes annotations, in one write. A request or a pause is only
// removed as it was read, so that a newer one is not lost.
func Annotate(ctx context.Context, c *kube.Client, target Target, manager string, changes ...machine.Annotate) error {
	patch := mergePatch{Metadata: metadataPatch{UID: target.UID, Annotations: map[string]*string{}}}
	for _, change := range changes {
		if patch.Metadata.Annotations[change.Key] = nil; change.Value != "" {
			patch.Metadata.Annotations[change.Key] = &change.Value
		}
		if change.AsRead || change.Value == "" && (change.Key == keys.Request || change.Key == keys.ManualPause) {
			patch.Metadata.ResourceVersion = target.Version
		}
	}
	_, err := sendMergePatch(ctx, c, target, manager, patch)
	return err
}

func sendMergePatch(ctx context.Context, c *kube.Client, target Target, manager string, patch mergePatch) (*metav1.PartialObjectMetadata, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return c.Metadata.Resource(target.Resource).Namespace(target.Namespace).
		Patch(ctx, target.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manager})
}
