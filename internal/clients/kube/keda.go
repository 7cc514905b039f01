package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// ScaledObjectResource is KEDA's autoscaler.
var ScaledObjectResource = Resource{Group: "keda.sh", Version: "v1alpha1", Resource: "scaledobjects"}

// KedaPaused is the annotation that pauses a ScaledObject.
const KedaPaused = "autoscaling.keda.sh/paused"

const (
	kedaPausedReplicas = "autoscaling.keda.sh/paused-replicas"
	kedaPausedScaleOut = "autoscaling.keda.sh/paused-scale-out"
	kedaPausedScaleIn  = "autoscaling.keda.sh/paused-scale-in"
	kedaDefaultMax     = 100
)

// Keda is what a ScaledObject has beyond an HPA. It is put in an HPA's terms, a
// pause of ours as a paused target, so that one machine serves both.
type Keda struct {
	// HPAName is the HPA that KEDA keeps while the object is not paused.
	HPAName  string
	MinUnset bool
	// UsersPause is the user's own value of the pause annotation, if any.
	UsersPause *string
	// PausedWays are the directions that the user has paused. KEDA shows those on its HPA alone.
	PausedWays autoscaler.Directions
	// Pinned names the annotation by which the user has fixed the count.
	Pinned    string
	WholeLoad bool
	Idle      *int32
	// OwnVersion says that it has a version label, which KEDA copies over its own.
	OwnVersion bool
	// Advanced is spec.advanced, or nil.
	Advanced json.RawMessage
}

// kedaWithPause is the first KEDA that knows the annotation that pauses it.
var kedaWithPause = version.MajorMinor(2, 12)

// KedaTooOld returns the version of a KEDA that cannot be paused, as far as it is known.
func (h *HPA) KedaTooOld() string {
	if v, err := version.ParseGeneric(h.KedaVersion); err == nil && h.Keda != nil && !h.Keda.OwnVersion && v.LessThan(kedaWithPause) {
		return h.KedaVersion
	}
	return ""
}

// PausedByUser says that KEDA leaves the target alone whatever Handover does.
func (k *Keda) PausedByUser() bool { return k != nil && (k.Pinned != "" || KedaPauses(k.UsersPause)) }

// KedaPauses reads the annotation as KEDA does: anything but a false is a pause.
func KedaPauses(value *string) bool {
	if value == nil {
		return false
	}
	paused, err := strconv.ParseBool(*value)
	return paused || err != nil
}

type scaledObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		ScaleTargetRef autoscalingv2.CrossVersionObjectReference `json:"scaleTargetRef"`
		Min            *int32                                    `json:"minReplicaCount"`
		Max            *int32                                    `json:"maxReplicaCount"`
		Idle           *int32                                    `json:"idleReplicaCount"`
		Advanced       struct {
			HPA struct {
				Name     string                                         `json:"name"`
				Behavior *autoscalingv2.HorizontalPodAutoscalerBehavior `json:"behavior"`
			} `json:"horizontalPodAutoscalerConfig"`
		} `json:"advanced"`
		Triggers []struct{ Type, MetricType string } `json:"triggers"`
	} `json:"spec"`
	Status struct {
		HPAName    string                          `json:"hpaName"`
		Conditions []struct{ Type, Status string } `json:"conditions"`
	} `json:"status"`
}

// trimScaledObject cuts a ScaledObject down. SawPause says only that KEDA
// reports the pause; its HPA may still be there.
func trimScaledObject(u *unstructured.Unstructured) *HPA {
	var s scaledObject
	text, _ := u.MarshalJSON()
	_ = json.Unmarshal(text, &s) // the CRD's schema has checked the types
	target, annotations := s.Spec.ScaleTargetRef, s.Metadata.Annotations
	// Unlike the HPA controller, KEDA takes a missing group for apps.
	if target.Kind = cmp.Or(target.Kind, "Deployment"); !strings.Contains(target.APIVersion, "/") {
		target.APIVersion = "apps/v1"
	}
	keda := &Keda{HPAName: cmp.Or(s.Status.HPAName, s.Spec.Advanced.HPA.Name, "keda-hpa-"+s.Metadata.Name), MinUnset: s.Spec.Min == nil}
	keda.Idle, keda.OwnVersion = s.Spec.Idle, s.Metadata.Labels[labelVersion] != ""
	if advanced, set, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "advanced"); set {
		keda.Advanced, _ = json.Marshal(advanced) // it was JSON a moment ago
	}
	if value, set := annotations[KedaPaused]; set {
		keda.UsersPause = &value
	}
	if token, users, had := strings.Cut(annotations[keys.Paused], " "); token != "" && KedaPauses(keda.UsersPause) {
		if target.Name, keda.UsersPause = record.PausedTarget(target.Name, token), nil; had {
			keda.UsersPause = &users
		}
	}
	pauses := func(key string) bool {
		value, set := annotations[key]
		return set && KedaPauses(&value)
	}
	keda.PausedWays = autoscaler.Directions{Up: pauses(kedaPausedScaleOut), Down: pauses(kedaPausedScaleIn)}
	if _, pinned := annotations[kedaPausedReplicas]; pinned {
		keda.Pinned = kedaPausedReplicas
	}
	for _, trigger := range s.Spec.Triggers {
		keda.WholeLoad = keda.WholeLoad || trigger.Type != "cpu" && trigger.Type != "memory" && trigger.MetricType != "Value"
	}
	h := &HPA{Meta: metaOf(u), Annotations: ownAnnotations(u), Controller: controllerOf(u), Keda: keda, Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: target, MinReplicas: new(ptr.Deref(s.Spec.Min, 0)), MaxReplicas: ptr.Deref(s.Spec.Max, kedaDefaultMax), Behavior: s.Spec.Advanced.HPA.Behavior,
	}}
	h.SawPause = h.Paused() && slices.Contains(s.Status.Conditions, struct{ Type, Status string }{"Paused", "True"})
	h.readOwnership(s.Metadata.ManagedFields, "minReplicaCount", "maxReplicaCount", "advanced", "horizontalPodAutoscalerConfig", "behavior")
	return h
}

// Confirmed returns a ScaledObject whose pause counts only if KEDA's HPA is gone:
// KEDA reports the pause first, and deletes the HPA after that.
func (h *HPA) Confirmed(kedasHPA *HPA) *HPA {
	if kedasHPA == nil {
		return h
	}
	unconfirmed := *h
	unconfirmed.SawPause, unconfirmed.KedaVersion = false, kedasHPA.KedaVersion
	return &unconfirmed
}

// ScaledObjects is the source of KEDA's autoscalers.
func (c *Client) ScaledObjects() Source[*HPA] {
	return sourceOf(c, ScaledObjectResource.String(), c.Dynamic.Resource(ScaledObjectResource).Namespace, trimScaledObject, nil)
}

// ScaledObject reads one, and returns nil if it is missing.
func (c *Client) ScaledObject(ctx context.Context, namespace, name string) (*HPA, error) {
	if one, done, err := c.ScaledObjects().watchedOne(ctx, namespace, name); done {
		return one, err
	}
	whole, err := c.Dynamic.Resource(ScaledObjectResource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	return trimmed(whole, err, trimScaledObject)
}

// Autoscaler reads an HPA or a ScaledObject again, and returns nil if it is gone.
func (c *Client) Autoscaler(ctx context.Context, h *HPA) (*HPA, error) {
	if h.Keda == nil {
		return c.HPA(ctx, h.Namespace, h.Name)
	}
	// Where KEDA's HPA is not read, or cannot be, it counts as still there.
	kedas := &HPA{KedaVersion: h.KedaVersion}
	h, err := c.ScaledObject(ctx, h.Namespace, h.Name)
	if h == nil {
		return nil, err
	}
	if h.SawPause {
		if read, err := c.HPA(ctx, h.Namespace, h.Keda.HPAName); err == nil {
			kedas = read
		}
	}
	return h.Confirmed(kedas), nil
}

// OfKeda says that a ScaledObject controls the HPA.
func (h *HPA) OfKeda() bool {
	return h.Controller != nil && h.Controller.Kind == string(machine.KindScaledObject)
}
