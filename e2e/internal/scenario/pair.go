package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/internal/keys"
)

// Slot is one of a pair's two Deployments.
type Slot int

// Blue has the replicas at first.
const (
	Blue Slot = iota
	Green
)

// Layout is how a pair is autoscaled.
type Layout string

// The layouts. The HPAs allow 2 to 10 replicas, and aim at 80m of CPU for each pod.
const (
	LoneHPA    Layout = "one HPA"
	HPAPerSlot Layout = "one HPA per slot"
	NoHPA      Layout = "no HPA"
)

// EachLayout runs a parallel subtest for each of the two layouts with HPAs, and for any more.
func EachLayout(t *testing.T, test func(*testing.T, Layout), more ...Layout) {
	for _, layout := range append([]Layout{LoneHPA, HPAPerSlot}, more...) {
		t.Run(string(layout), func(t *testing.T) {
			t.Parallel()
			test(t, layout)
		})
	}
}

// FirstImage is what both slots of a new pair have.
const FirstImage = "shop:1"

// PairOptions describe a pair. The zero value is the workload web, by label: blue has 6 replicas
// and a lone HPA, and green has none.
type PairOptions struct {
	// Name names the workload, and its slots NAME-blue and NAME-green.
	Name     string
	Layout   Layout
	Replicas int32
	// Labels, unless nil, take the place of handover.dev/workload on both slots.
	Labels labels.Set
	// Annotations go on blue.
	Annotations     map[string]string
	MinReadySeconds int32
	// GreenMinimum is that of green's own HPA. One that is patched in may reach the HPA controller late.
	GreenMinimum int32
	// SharedSelector lets each slot's selector match the pods of both.
	SharedSelector bool
}

// Pair is a workload's two slots and its HPAs, as their user handles them.
type Pair struct {
	// Name is the workload's.
	Name  string
	Slots [2]string
	// HPAs are as their user last wrote them.
	HPAs     []*autoscalingv2.HorizontalPodAutoscaler
	Recorder *checks.Recorder
	// Others are further objects that Handover may write to, each as RESOURCE/NAME.
	Others []string

	s    *Scenario
	pods labels.Set
	// minimums are those of the HPAs that it creates for each slot; zero is two.
	minimums [2]int32
	// owner is nil unless an operator made the slots.
	owner *milvusOwner
}

// Pair creates a blue/green pair, and waits until its pods are available.
func (s *Scenario) Pair(options PairOptions) *Pair {
	s.Helper()
	name, slots := "web", [2]string{"blue", "green"}
	if options.Name != "" {
		name, slots = options.Name, [2]string{options.Name + "-blue", options.Name + "-green"}
	}
	if options.Labels == nil {
		options.Labels = labels.Set{"handover.dev/workload": name}
	}
	p := s.Follow(name, slots, labels.Set{"app": name})
	p.minimums[Green] = options.GreenMinimum
	replicas := cmp.Or(options.Replicas, 6)
	p.create(Blue, replicas, options)
	options.Annotations = nil
	p.create(Green, 0, options)
	p.AwaitCounts(replicas, 0)
	p.Autoscale(cmp.Or(options.Layout, LoneHPA))
	return p
}

// Follow records a pair that something else creates, and whose pods have those labels.
func (s *Scenario) Follow(name string, slots [2]string, pods labels.Set) *Pair {
	s.Helper()
	recorder, err := checks.Record(s.Ctx, s.Plane, checks.Workload{Namespace: s.Namespace, Slots: slots, Users: []string{s.User.Name}})
	s.Must(err)
	p := &Pair{Name: name, Slots: slots, Recorder: recorder, s: s, pods: pods}
	s.pairs = append(s.pairs, p)
	return p
}

func (p *Pair) create(slot Slot, replicas int32, options PairOptions) {
	p.s.Helper()
	pods := labels.Merge(p.pods, labels.Set{"slot": p.Slots[slot]})
	selector := pods
	if options.SharedSelector {
		selector = p.pods
	}
	_, err := p.s.Plane.Client.AppsV1().Deployments(p.s.Namespace).Create(p.s.Ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: p.Slots[slot], Labels: options.Labels, Annotations: options.Annotations},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, MinReadySeconds: options.MinReadySeconds, Selector: &metav1.LabelSelector{MatchLabels: selector},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: pods},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{
					Name: "app", Image: FirstImage, ReadinessProbe: actors.Probe(),
					Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}},
				}}},
			},
		},
	}, metav1.CreateOptions{})
	p.s.Must(err)
}

// Autoscale creates a layout's HPAs. A lone one is named as the workload, others as their slots.
func (p *Pair) Autoscale(layout Layout) {
	p.s.Helper()
	switch layout {
	case LoneHPA:
		p.AddHPA(p.Name, Blue)
	case HPAPerSlot:
		p.AddHPA(p.Slots[Blue], Blue)
		p.AddHPA(p.Slots[Green], Green)
	case NoHPA:
	}
}

// AddHPA creates an HPA. Its scale-down window, and so the default of settle, is one second.
func (p *Pair) AddHPA(name string, slot Slot) {
	p.s.Helper()
	hpa, err := p.s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(p.s.Namespace).Create(p.s.Ctx, &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: p.Slots[slot]},
			MinReplicas:    new(cmp.Or(p.minimums[slot], 2)), MaxReplicas: 10,
			Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleDown: &autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: new(int32(1))}},
		},
	}, metav1.CreateOptions{})
	p.s.Must(err)
	p.HPAs = append(p.HPAs, hpa)
}

// HPA reads one of HPAs as it is now.
func (p *Pair) HPA(index int) *autoscalingv2.HorizontalPodAutoscaler {
	p.s.Helper()
	hpa, err := p.s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(p.s.Namespace).Get(p.s.Ctx, p.HPAs[index].Name, metav1.GetOptions{})
	p.s.Must(err)
	return hpa
}

// Paused says whether a handover has frozen one of HPAs.
func (p *Pair) Paused(index int) bool {
	p.s.Helper()
	return IsPaused(p.HPA(index))
}

// IsPaused says whether a handover has frozen an HPA.
func IsPaused(hpa *autoscalingv2.HorizontalPodAutoscaler) bool {
	b := hpa.Spec.Behavior
	return hpa.Annotations[keys.Undo] != "" && b != nil &&
		*b.ScaleUp.SelectPolicy == autoscalingv2.DisabledPolicySelect && *b.ScaleDown.SelectPolicy == autoscalingv2.DisabledPolicySelect
}

// AwaitHPAOn waits until the first HPA is live on a slot.
func (p *Pair) AwaitHPAOn(slot Slot) {
	p.s.Helper()
	p.s.Await("the HPA to be live on "+p.Slots[slot], func() bool {
		hpa := p.HPA(0)
		return hpa.Spec.ScaleTargetRef.Name == p.Slots[slot] && !IsPaused(hpa)
	})
}

// PatchHPA applies a JSON merge patch as the HPA's user, who expects it to outlast a handover.
func (p *Pair) PatchHPA(index int, patch string) {
	p.s.Helper()
	_, err := p.s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(p.s.Namespace).Patch(p.s.Ctx, p.HPAs[index].Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	p.s.Must(err)
	p.s.Must(json.Unmarshal([]byte(patch), p.HPAs[index]))
}

// Patch applies a JSON merge patch to a slot.
func (p *Pair) Patch(slot Slot, patch string) *appsv1.Deployment {
	p.s.Helper()
	return p.patch(slot, types.MergePatchType, patch)
}

func (p *Pair) patch(slot Slot, kind types.PatchType, patch string) *appsv1.Deployment {
	p.s.Helper()
	d, err := p.s.Plane.Client.AppsV1().Deployments(p.s.Namespace).Patch(p.s.Ctx, p.Slots[slot], kind, []byte(patch), metav1.PatchOptions{})
	p.s.Must(err)
	return d
}

// Release gives a slot another image.
func (p *Pair) Release(slot Slot, image string) {
	p.s.Helper()
	p.patch(slot, types.JSONPatchType, fmt.Sprintf(`[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":%q}]`, image))
}

// Scale sets a slot's replicas.
func (p *Pair) Scale(slot Slot, replicas int32) {
	p.s.Helper()
	p.Patch(slot, fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
}

// Annotate sets an annotation of a slot.
func (p *Pair) Annotate(slot Slot, key, value string) {
	p.s.Helper()
	p.Patch(slot, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, key, value))
}

// Delete deletes a slot.
func (p *Pair) Delete(slot Slot) {
	p.s.Helper()
	p.s.Must(p.s.Plane.Client.AppsV1().Deployments(p.s.Namespace).Delete(p.s.Ctx, p.Slots[slot], metav1.DeleteOptions{}))
}

// LoadFor sets a load for which an HPA wants that many pods.
func (p *Pair) LoadFor(replicas int32) {
	// A little under the target, so that rounding up gives exactly that count.
	p.s.Metrics.SetLoad(p.s.Namespace, p.pods, 80*int64(replicas)-10)
}

// Deployment reads a slot, and returns nil if it does not exist.
func (p *Pair) Deployment(slot Slot) *appsv1.Deployment {
	p.s.Helper()
	d, err := p.s.Plane.Client.AppsV1().Deployments(p.s.Namespace).Get(p.s.Ctx, p.Slots[slot], metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	p.s.Must(err)
	return d
}

// AwaitCounts waits until each slot has that many pods, all up to date and available, and no other.
func (p *Pair) AwaitCounts(blue, green int32) {
	p.s.Helper()
	has := func(slot Slot, n int32) bool {
		d := p.Deployment(slot)
		return d != nil && *d.Spec.Replicas == n && d.Status.ObservedGeneration == d.Generation &&
			d.Status.Replicas == n && d.Status.UpdatedReplicas == n && d.Status.AvailableReplicas == n
	}
	p.s.Await(fmt.Sprintf("%d pods on %s and %d on %s", blue, p.Slots[Blue], green, p.Slots[Green]), func() bool {
		return has(Blue, blue) && has(Green, green) && p.Now().Pods() == int(blue+green)
	})
}

// AwaitAllOn is AwaitCounts with every pod on one slot.
func (p *Pair) AwaitAllOn(slot Slot, replicas int32) {
	p.s.Helper()
	var counts [2]int32
	counts[slot] = replicas
	p.AwaitCounts(counts[Blue], counts[Green])
}

// Mark returns the present point of the pair's history.
func (p *Pair) Mark() checks.Mark {
	p.s.Helper()
	mark, err := p.Recorder.Mark(p.s.Ctx)
	p.s.Must(err)
	return mark
}

// Since returns the history from a mark on.
func (p *Pair) Since(mark checks.Mark) (h checks.History) {
	p.s.Helper()
	p.s.Within(func(ctx context.Context) (err error) {
		h, err = p.Recorder.Since(ctx, mark)
		return err
	})
	return h
}

// Now counts the pair's pods.
func (p *Pair) Now() checks.Moment {
	p.s.Helper()
	moments := p.Since(checks.Mark{}).Moments()
	return moments[len(moments)-1]
}

func (p *Pair) explain(ctx context.Context) string {
	h, err := p.Recorder.Since(ctx, checks.Mark{})
	if err != nil {
		return fmt.Sprintf("no timeline of %s: %v", p.Name, err)
	}
	return fmt.Sprintf("timeline of %s (w is a write of Handover's):\n%s", p.Name, h.Timeline())
}
