package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

// App is one Deployment or StatefulSet and its HPA, as their user handles them.
type App struct {
	// Pair has it as its blue slot, for the history, the HPA and the Coordinator's waits.
	*Pair
	Resource schema.GroupVersionResource
}

// App creates a workload under a load that needs its 6 pods, and waits until they are available.
func (s *Scenario) App(o AppOptions) *App {
	s.Helper()
	a := &App{Pair: s.Follow(o.name(), [2]string{o.name(), "none"}, o.Pods()), Resource: appsv1.SchemeGroupVersion.WithResource("deployments")}
	var err error
	if apps := s.Plane.Client.AppsV1(); o.StatefulSet {
		a.Resource.Resource = "statefulsets"
		_, err = apps.StatefulSets(s.Namespace).Create(s.Ctx, o.statefulSet(), metav1.CreateOptions{})
	} else {
		_, err = apps.Deployments(s.Namespace).Create(s.Ctx, o.Deployment(), metav1.CreateOptions{})
	}
	s.Must(err)
	a.AwaitRolledOut(AppReplicas)
	a.LoadFor(AppReplicas)
	s.Metrics.SetMemory(s.Namespace, SteadyMemory)
	if !o.NoHPA {
		hpa, err := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).Create(s.Ctx, o.HPA(), metav1.CreateOptions{})
		s.Must(err)
		a.HPAs = append(a.HPAs, hpa)
	}
	return a
}

// LoadFor sets the CPU load and the queue for which the HPA wants that many pods.
func (a *App) LoadFor(replicas int32) {
	a.Pair.LoadFor(replicas)
	a.s.Metrics.SetExternal(a.s.Namespace, string(OnQueue), 80*int64(replicas)-10)
}

// WarmUp lets the pods that come from now on use a multiple of their CPU and memory after they turn ready.
func (p *Pair) WarmUp(factor int64, lasting time.Duration) {
	p.s.Metrics.SetWarmUp(p.s.Namespace, p.pods, actors.WarmUp{Factor: factor, For: lasting})
}

// Patch applies a strategic merge patch to the workload.
func (a *App) Patch(patch string) {
	a.s.Helper()
	_, err := a.s.Plane.Dynamic.Resource(a.Resource).Namespace(a.s.Namespace).Patch(a.s.Ctx, a.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})
	a.s.Must(err)
}

// Release gives the workload another image.
func (a *App) Release(image string) {
	a.s.Helper()
	a.Patch(fmt.Sprintf(`{"spec":{"template":{"spec":{"containers":[{"name":"app","image":%q}]}}}}`, image))
}

// Replicas reads the count in the workload's spec.
func (a *App) Replicas() int {
	a.s.Helper()
	return number(a.s.Object(a.Resource, a.Name), "spec", "replicas")
}

func number(object *unstructured.Unstructured, path ...string) int {
	value, _, _ := unstructured.NestedInt64(object.Object, path...)
	return int(value)
}

// AwaitRolledOut waits until all pods are up to date and available. Zero stands for any count.
func (a *App) AwaitRolledOut(replicas int) {
	a.s.Helper()
	a.s.Await(fmt.Sprintf("%s to be rolled out, with %d pods", a.Name, replicas), func() bool {
		object := a.s.Object(a.Resource, a.Name)
		spec := number(object, "spec", "replicas")
		return (replicas == 0 || spec == replicas) && number(object, "status", "observedGeneration") == int(object.GetGeneration()) &&
			!slices.ContainsFunc([]string{"replicas", "updatedReplicas", "availableReplicas"}, func(field string) bool { return number(object, "status", field) != spec })
	})
}

// Range returns the lowest and the highest count since a mark. The history has no StatefulSets,
// so for one of those it goes by the status of the HPA.
func (a *App) Range(mark checks.Mark) (lowest, highest int) {
	a.s.Helper()
	h := a.Since(mark)
	counts := []int{a.Replicas()}
	for _, moment := range h.Moments() {
		counts = append(counts, moment.Slots[Blue].Replicas)
	}
	for _, event := range h.Events {
		if hpa, ok := event.Object.(*autoscalingv2.HorizontalPodAutoscaler); ok && event.Revision > mark.Revision && hpa.Spec.ScaleTargetRef.Name == a.Name {
			counts = append(counts, int(hpa.Status.CurrentReplicas), int(hpa.Status.DesiredReplicas))
		}
	}
	// Zero is what is not there, or not reported yet.
	if counts = slices.DeleteFunc(counts, func(count int) bool { return count == 0 }); len(counts) == 0 {
		return 0, 0
	}
	return slices.Min(counts), slices.Max(counts)
}

// Writes returns Handover's accepted writes in the namespace since a mark, without Events and Leases.
func (a *App) Writes(mark checks.Mark) []plane.Write {
	a.s.Helper()
	return slices.DeleteFunc(a.Since(mark).Writes, func(w plane.Write) bool {
		return !w.Applied() || w.Resource == "events" || w.Resource == "leases"
	})
}

// Frozen says whether the HPA may scale in neither direction.
func (a *App) Frozen() bool {
	a.s.Helper()
	return IsFrozen(a.HPA(0))
}

// IsFrozen says whether an HPA may scale in neither direction.
func IsFrozen(hpa *autoscalingv2.HorizontalPodAutoscaler) bool {
	b := hpa.Spec.Behavior
	disabled := func(rules *autoscalingv2.HPAScalingRules) bool {
		return rules != nil && rules.SelectPolicy != nil && *rules.SelectPolicy == autoscalingv2.DisabledPolicySelect
	}
	return b != nil && disabled(b.ScaleUp) && disabled(b.ScaleDown)
}

// GivenBack says that the HPA has no record and no field ownership of Handover's.
func (a *App) GivenBack() bool {
	a.s.Helper()
	marks := Marks(a.HPA(0))
	return !slices.Contains(marks, "handover.dev/freeze") && !slices.Contains(marks, "field ownership")
}

// AwaitGivenBack waits for GivenBack.
func (a *App) AwaitGivenBack() {
	a.s.Helper()
	a.s.Await("the HPA to be given back", a.GivenBack)
}

// Holds checks Autoscaling comes back, No restarts, Opt-in and that the count is kept since a mark: the HPA is as
// its user last wrote it, and Handover has written nothing else. Give the image of each new ReplicaSet.
func (a *App) Holds(mark checks.Mark, releases ...string) checks.History {
	a.s.Helper()
	h := a.Since(mark)
	// Not even the workload itself may be written.
	strict := h
	strict.Slots = [2]string{}
	allowed := slices.Clone(a.Others)
	for _, hpa := range a.HPAs {
		allowed = append(allowed, "horizontalpodautoscalers/"+hpa.Name)
		a.s.Must(checks.CountIsKept(h, hpa))
	}
	a.s.Must(errors.Join(a.autoscalingComesBack(h, Blue), checks.NoRestarts(h, releases...), checks.OptIn(strict, allowed...)))
	return h
}

// StaysQuiet checks Quiet while a copy sees a change of no meaning, and the HPA goes on syncing. It
// leaves out Events, since those of the last rollout are sent in the background and may come late.
func (a *App) StaysQuiet(c *Coordinator) {
	a.s.Helper()
	mark := a.Mark()
	// An annotation does not count in a StatefulSet's generation, and older Kubernetes refuses a change of its history limit.
	field := "revisionHistoryLimit"
	if a.Resource.Resource == "statefulsets" {
		field = "minReadySeconds"
	}
	a.Patch(fmt.Sprintf(`{"spec":{%q:%d}}`, field, number(a.s.Object(a.Resource, a.Name), "spec", field)+1))
	generation := a.s.Object(a.Resource, a.Name).GetGeneration()
	c.AwaitStatus(a.Pair, "to be seen at rest", func(w status.Workload) bool {
		return w.Phase == machine.Steady && len(w.Slots) > 0 && w.Slots[0].Generation >= generation
	})
	a.s.AwaitSyncs(2)
	a.Untouched(mark)
}

// OwnsSpec says that Handover owns a field of an HPA's spec.
func OwnsSpec(hpa *autoscalingv2.HorizontalPodAutoscaler) bool {
	return slices.ContainsFunc(hpa.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == "handover" && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:spec"`))
	})
}
