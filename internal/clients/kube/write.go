package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/fsm"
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
	fsm.Object
	// ScaledObject is the object itself, if it is one.
	ScaledObject *HPA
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
func (c *Client) Apply(ctx context.Context, target Target, action fsm.Action) error {
	var err error
	switch {
	case action.Scale != nil:
		err = c.scale(ctx, target, *action.Scale)
	case action.Aim != nil:
		err = c.aim(ctx, target, *action.Aim)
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
func (c *Client) scale(ctx context.Context, target Target, scale fsm.Scale) error {
	was, _ := json.Marshal(autoscalingv1.ScaleSpec{Replicas: scale.From}) // a number
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"test","path":"/spec","value":%s},{"op":"add","path":"/spec/replicas","value":%d}]`,
		target.UID, was, scale.To)
	err := c.Typed.AppsV1().RESTClient().Patch(types.JSONPatchType).Namespace(target.Namespace).Resource("deployments").Name(target.Name).
		SubResource("scale").Param("fieldManager", FieldManager).Body(patch).Do(ctx).Error()
	return asConflict(err, target)
}

func (c *Client) aim(ctx context.Context, target Target, aim fsm.Aim) error {
	annotations, spec := map[string]*string{}, &specPatch{ScaleTargetRef: &namePatch{aim.Target}, MinReplicas: &aim.Min, MaxReplicas: aim.Max}
	if spec.Behavior = hpaBehavior(aim); target.ScaledObject != nil {
		annotations, spec = kedaPatch(target.ScaledObject, aim)
	} else if !aim.Freeze {
		annotations[keys.Paused] = spareMinimum(aim)
	}
	switch {
	case aim.Freeze && aim.Record == "":
		annotations[keys.Freeze] = nil
	case aim.Freeze:
		annotations[keys.Freeze] = &aim.Record
	case aim.Record != "":
		annotations[keys.Undo] = &aim.Record
	}
	return c.patch(ctx, target, FieldManager, mergePatch{Metadata: metadataPatch{ResourceVersion: target.Version, Annotations: annotations}, Spec: spec})
}

// spareMinimum is a second copy of a minimum that a freeze lowers, since to lose that with a damaged record would cost capacity.
func spareMinimum(aim fsm.Aim) *string {
	if record, _ := fsm.ParseRecord(aim.Record); record.Undo != nil && record.Undo.ScaleUp != nil && record.Undo.MinReplicas > aim.Min {
		return new(strconv.Itoa(int(record.Undo.MinReplicas)))
	}
	return nil
}

// route replaces the selector whole, which a merge patch would not.
func (c *Client) route(ctx context.Context, target Target, route fsm.Route) error {
	selector, _ := json.Marshal(maps.Collect(Labels(route.Selector).All())) // strings
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q},{"op":"add","path":"/spec/selector","value":%s}]`, target.Version, selector)
	_, err := c.Typed.CoreV1().Services(target.Namespace).Patch(ctx, target.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
	return err
}

const markMessage = "Handover has frozen this HPA, and waits for its next sync"

// mark changes only a message, since other tools judge an HPA by the rest of its conditions. A write to an HPA's status may set annotations too.
func (c *Client) mark(ctx context.Context, target Target, record string) error {
	metadata, _ := json.Marshal(metadataPatch{ResourceVersion: target.Version, Annotations: map[string]*string{keys.Undo: &record}}) // strings
	patch := fmt.Appendf(nil, `{"metadata":%s,"status":{"conditions":[{"type":%q,"message":%q}]}}`, metadata, autoscalingv2.AbleToScale, markMessage)
	_, err := c.Typed.AutoscalingV2().HorizontalPodAutoscalers(target.Namespace).Patch(ctx, target.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager}, "status")
	return err
}

// setScaledToZero also gives up the field ownership that this brings.
func (c *Client) setScaledToZero(ctx context.Context, target Target, scaled bool) error {
	status, reason := corev1.ConditionFalse, "NotScaledToZero"
	if scaled {
		status, reason = corev1.ConditionTrue, "ScaledToZero"
	}
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":{"conditions":[{"type":%q,"status":%q,"reason":%q,"message":"Handover: the active slot changed at zero replicas"}]}}`,
		target.Version, autoscalingv2.ScaledToZero, status, reason)
	h, err := c.Typed.AutoscalingV2().HorizontalPodAutoscalers(target.Namespace).Patch(ctx, target.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager}, "status")
	if err != nil {
		return err
	}
	target.Version = h.ResourceVersion
	return c.disown(ctx, target)
}

// Annotate sets or removes annotations, in one write. A request or a pause is only
// removed as it was read, so that a newer one is not lost.
func (c *Client) Annotate(ctx context.Context, target Target, manager string, changes ...fsm.Annotate) error {
	patch := mergePatch{Metadata: metadataPatch{UID: target.UID, Annotations: map[string]*string{}}}
	for _, change := range changes {
		if patch.Metadata.Annotations[change.Key] = nil; change.Value != "" {
			patch.Metadata.Annotations[change.Key] = &change.Value
		}
		if change.AsRead || change.Value == "" && (change.Key == keys.Request || change.Key == keys.ManualPause) {
			patch.Metadata.ResourceVersion = target.Version
		}
	}
	return c.patch(ctx, target, manager, patch)
}

func (c *Client) disown(ctx context.Context, target Target) error {
	object, err := c.partial.Resource(target.Resource).Namespace(target.Namespace).Get(ctx, target.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	kept := slices.DeleteFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == FieldManager })
	if len(kept) == 0 {
		// An empty list means "no change"; one empty entry clears it.
		kept = []metav1.ManagedFieldsEntry{{}}
	}
	return c.patch(ctx, target, FieldManager, mergePatch{Metadata: metadataPatch{
		ResourceVersion: target.Version, Annotations: map[string]*string{keys.Undo: nil, keys.Freeze: nil, keys.Paused: nil}, ManagedFields: kept,
	}})
}

func (c *Client) patch(ctx context.Context, target Target, manager string, patch mergePatch) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = c.partial.Resource(target.Resource).Namespace(target.Namespace).
		Patch(ctx, target.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manager})
	return err
}
