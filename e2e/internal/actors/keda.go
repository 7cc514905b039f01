package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/dynamic"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	autoscalingclient "k8s.io/client-go/kubernetes/typed/autoscaling/v2"
	"k8s.io/utils/ptr"

	"github.com/handover-dev/handover/e2e/internal/plane"
)

// ScaledObjectResource is the resource of KEDA's autoscalers.
var ScaledObjectResource = schema.GroupVersionResource{Group: "keda.sh", Version: "v1alpha1", Resource: "scaledobjects"}

// The annotations that stop KEDA.
const (
	KedaPaused         = "autoscaling.keda.sh/paused"
	KedaPausedReplicas = "autoscaling.keda.sh/paused-replicas"
	KedaPausedScaleOut = "autoscaling.keda.sh/paused-scale-out"
	KedaPausedScaleIn  = "autoscaling.keda.sh/paused-scale-in"
)

const (
	kedaOperator = "keda-operator"
	kedaInterval = 300 * time.Millisecond
)

// Keda is a simulated KEDA for one namespace, after the source of 2.20. Its HPAs aim at 80% CPU
// whatever the triggers say. It has no cooldown and no fallback.
type Keda struct {
	lifetime
	objects     dynamic.ResourceInterface
	hpas        autoscalingclient.HorizontalPodAutoscalerInterface
	deployments appsclient.DeploymentInterface

	mu       sync.Mutex
	inactive []string
	version  string
	passes   int
	err      error
}

type scaledObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Target struct {
			Name string `json:"name"`
		} `json:"scaleTargetRef"`
		Min      *int32 `json:"minReplicaCount"`
		Max      *int32 `json:"maxReplicaCount"`
		Idle     *int32 `json:"idleReplicaCount"`
		Advanced struct {
			HPA struct {
				Behavior *autoscalingv2.HorizontalPodAutoscalerBehavior `json:"behavior"`
			} `json:"horizontalPodAutoscalerConfig"`
		} `json:"advanced"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (s scaledObject) hpaName() string { return "keda-hpa-" + s.Name }

func (s scaledObject) says(annotation string) bool {
	text, set := s.Annotations[annotation]
	value, notBool := strconv.ParseBool(text)
	return set && (value || notBool != nil)
}

// behavior has each direction disabled that an annotation pauses.
func (s scaledObject) behavior() *autoscalingv2.HorizontalPodAutoscalerBehavior {
	if !s.says(KedaPausedScaleOut) && !s.says(KedaPausedScaleIn) {
		return s.Spec.Advanced.HPA.Behavior
	}
	b := cmp.Or(s.Spec.Advanced.HPA.Behavior.DeepCopy(), &autoscalingv2.HorizontalPodAutoscalerBehavior{})
	for annotation, rules := range map[string]**autoscalingv2.HPAScalingRules{KedaPausedScaleOut: &b.ScaleUp, KedaPausedScaleIn: &b.ScaleDown} {
		if s.says(annotation) {
			*rules = cmp.Or(*rules, &autoscalingv2.HPAScalingRules{})
			(*rules).SelectPolicy = new(autoscalingv2.DisabledPolicySelect)
		}
	}
	return b
}

// StartKeda installs the CRD and starts KEDA, with the triggers of the given ScaledObjects inactive.
func StartKeda(ctx context.Context, p *plane.Plane, namespace string, inactive ...string) (*Keda, error) {
	if err := installOpenCRD(ctx, p, ScaledObjectResource, "ScaledObject"); err != nil {
		return nil, err
	}
	k := &Keda{
		objects: p.Dynamic.Resource(ScaledObjectResource).Namespace(namespace), inactive: inactive, version: "2.20.1",
		hpas: p.Client.AutoscalingV2().HorizontalPodAutoscalers(namespace), deployments: p.Client.AppsV1().Deployments(namespace),
	}
	ctx = k.begin(ctx)
	k.running.Go(func() {
		for pause(ctx, kedaInterval) {
			err := k.pass(ctx)
			k.mu.Lock()
			if k.err = err; err == nil {
				k.passes++
			}
			k.mu.Unlock()
		}
	})
	return k, nil
}

// SetInactive names the ScaledObjects whose triggers see no work. All others do.
func (k *Keda) SetInactive(names ...string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.inactive = names
}

// SetVersion changes the version label of KEDA's HPAs, and whether it sees a behavior shrink.
func (k *Keda) SetVersion(version string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.version = version
}

// AwaitPass waits for a whole pass that began after the call.
func (k *Keda) AwaitPass(ctx context.Context) error {
	k.mu.Lock()
	start := k.passes
	k.mu.Unlock()
	return await(ctx, "a pass of KEDA", func(context.Context) error {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.passes < start+2 {
			return errors.Join(errors.New("none has ended"), k.err)
		}
		return nil
	})
}

func (k *Keda) pass(ctx context.Context) error {
	list, err := k.objects.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var errs []error
	for i := range list.Items {
		object, err := decodeCustom[scaledObject](&list.Items[i])
		if err == nil {
			err = k.reconcile(ctx, object)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// reconcile keeps KEDA's order: a pause is reported before the HPA is deleted.
func (k *Keda) reconcile(ctx context.Context, s scaledObject) error {
	count, pinned := s.Annotations[KedaPausedReplicas]
	paused := pinned || s.says(KedaPaused)
	if err := k.report(ctx, s, paused); err != nil {
		return err
	}
	if !paused {
		return errors.Join(k.keepHPA(ctx, s), k.activate(ctx, s))
	}
	if err := k.hpas.Delete(ctx, s.hpaName(), metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if !pinned {
		return nil
	}
	replicas, err := strconv.ParseInt(count, 10, 32)
	if err != nil {
		return err
	}
	return k.scale(ctx, s, func(int32) int32 { return int32(replicas) })
}

func (k *Keda) report(ctx context.Context, s scaledObject, paused bool) error {
	want := metav1.ConditionFalse
	if paused {
		want = metav1.ConditionTrue
	}
	if len(s.Status.Conditions) == 1 && s.Status.Conditions[0].Status == want {
		return nil
	}
	patch := fmt.Appendf(nil, `{"status":{"hpaName":%q,"conditions":[{"type":"Paused","status":%q}]}}`, s.hpaName(), want)
	_, err := k.objects.Patch(ctx, s.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kedaOperator}, "status")
	return err
}

// keepHPA undoes edits, and copies the ScaledObject's annotations. As in KEDA, one that is removed
// there stays on the HPA until something else changes, or none is left.
func (k *Keda) keepHPA(ctx context.Context, s scaledObject) error {
	k.mu.Lock()
	labels := map[string]string{"app.kubernetes.io/version": k.version}
	k.mu.Unlock()
	// An older KEDA does not notice that a field of the behavior was removed.
	running, unknown := version.ParseGeneric(labels["app.kubernetes.io/version"])
	seesRemovals := unknown != nil || running.AtLeast(version.MajorMinor(2, 19))
	maps.Copy(labels, s.Labels)
	want := &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{
			Name: s.hpaName(), Annotations: s.Annotations, Labels: labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(&s, ScaledObjectResource.GroupVersion().WithKind("ScaledObject"))},
		},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: s.Spec.Target.Name},
			MinReplicas:    new(max(1, ptr.Deref(s.Spec.Min, 0))), MaxReplicas: ptr.Deref(s.Spec.Max, 100), Behavior: s.behavior(),
		},
	}
	switch found, err := k.hpas.Get(ctx, want.Name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		_, err = k.hpas.Create(ctx, want, metav1.CreateOptions{FieldManager: kedaOperator})
		return err
	case err != nil:
		return err
	case seesRemovals && !equality.Semantic.DeepEqual(want.Spec.Behavior, found.Spec.Behavior):
	case equality.Semantic.DeepDerivative(want.Spec, found.Spec) && equality.Semantic.DeepDerivative(want.Annotations, found.Annotations) &&
		maps.Equal(labels, found.Labels) && (want.Annotations != nil || found.Annotations == nil):
		return nil
	}
	_, err := k.hpas.Update(ctx, want, metav1.UpdateOptions{FieldManager: kedaOperator})
	return err
}

// activate is the part that KEDA does without the HPA: to and from zero.
func (k *Keda) activate(ctx context.Context, s scaledObject) error {
	k.mu.Lock()
	active := !slices.Contains(k.inactive, s.Name)
	k.mu.Unlock()
	least := ptr.Deref(s.Spec.Min, 0)
	return k.scale(ctx, s, func(replicas int32) int32 {
		switch {
		case active && replicas == 0 && !s.says(KedaPausedScaleOut):
			return max(1, least)
		case active, s.says(KedaPausedScaleIn):
			return replicas
		case s.Spec.Idle != nil:
			return min(replicas, *s.Spec.Idle)
		case least == 0:
			return 0
		}
		return max(replicas, least)
	})
}

func (k *Keda) scale(ctx context.Context, s scaledObject, count func(int32) int32) error {
	scale, err := k.deployments.GetScale(ctx, s.Spec.Target.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if want := count(scale.Spec.Replicas); want != scale.Spec.Replicas {
		scale.Spec.Replicas = want
		_, err = k.deployments.UpdateScale(ctx, scale.Name, scale, metav1.UpdateOptions{FieldManager: kedaOperator})
	}
	return err
}
