package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

// The resources of the built-in kinds that Handover writes to.
var (
	DeploymentResource = appsv1.SchemeGroupVersion.WithResource("deployments")
	ServiceResource    = corev1.SchemeGroupVersion.WithResource("services")
	HPAResource        = autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers")
)

// Target is an object to write to.
type Target struct {
	Resource  Resource
	Namespace string
	machine.Object
	// Autoscaler is the object itself, if it is one.
	Autoscaler *HPA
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
func (c *Client) Apply(ctx context.Context, target Target, action machine.Action) error {
	var err error
	switch {
	case action.Scale != nil:
		err = c.scale(ctx, target, *action.Scale)
	case action.Patch != nil:
		err = c.aim(ctx, target, *action.Patch)
	case action.Route != nil:
		err = c.route(ctx, target, *action.Route)
	case action.Mark != "":
		err = c.mark(ctx, target, action.Mark)
	case action.ScaledToZero != nil:
		err = c.setScaledToZero(ctx, target, *action.ScaledToZero)
	case action.Annotate != nil:
		err = c.Annotate(ctx, target, FieldManager, *action.Annotate)
	default:
		err = c.disown(ctx, target)
	}
	if err != nil {
		return fmt.Errorf("cannot %s: %w", action, err)
	}
	return nil
}

// scale tests the count and not the resourceVersion, which every status update
// of a busy Deployment would make stale.
func (c *Client) scale(ctx context.Context, target Target, scale machine.Scale) error {
	was, _ := json.Marshal(autoscalingv1.ScaleSpec{Replicas: scale.From}) // a number
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"test","path":"/spec","value":%s},{"op":"add","path":"/spec/replicas","value":%d}]`,
		target.UID, was, scale.To)
	err := c.Typed.AppsV1().RESTClient().Patch(types.JSONPatchType).Namespace(target.Namespace).Resource("deployments").Name(target.Name).
		SubResource("scale").Param("fieldManager", FieldManager).Body(patch).Do(ctx).Error()
	return asConflict(err, target)
}

// route replaces the selector whole, which a merge patch would not.
func (c *Client) route(ctx context.Context, target Target, route machine.Route) error {
	selector, _ := json.Marshal(maps.Collect(Labels(route.Selector).All())) // strings
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q},{"op":"add","path":"/spec/selector","value":%s}]`, target.Version, selector)
	_, err := c.Typed.CoreV1().Services(target.Namespace).Patch(ctx, target.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
	return err
}

// Annotate sets or removes annotations, in one write. A request or a pause is only
// removed as it was read, so that a newer one is not lost.
func (c *Client) Annotate(ctx context.Context, target Target, manager string, changes ...machine.Annotate) error {
	patch := mergePatch{Metadata: metadataPatch{UID: target.UID, Annotations: map[string]*string{}}}
	for _, change := range changes {
		if patch.Metadata.Annotations[change.Key] = nil; change.Value != "" {
			patch.Metadata.Annotations[change.Key] = &change.Value
		}
		if change.AsRead || change.Value == "" && (change.Key == keys.Request || change.Key == keys.ManualPause) {
			patch.Metadata.ResourceVersion = target.Version
		}
	}
	_, err := c.patch(ctx, target, manager, patch)
	return err
}

func (c *Client) patch(ctx context.Context, target Target, manager string, patch mergePatch) (*metav1.PartialObjectMetadata, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return c.partial.Resource(target.Resource).Namespace(target.Namespace).
		Patch(ctx, target.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manager})
}
