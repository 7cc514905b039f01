package checks

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/plane"
)

// story builds a history. It starts, at the mark, with two available pods in blue.
type story struct {
	History
	now time.Time
}

func newStory() *story {
	s := &story{History: History{Workload: Workload{Namespace: "shop", Slots: [2]string{"blue", "green"}}}, now: time.Unix(1000, 0)}
	s.add(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "green"}, Spec: appsv1.DeploymentSpec{Replicas: new(int32(0)), MinReadySeconds: 5}})
	s.add(replicaSet("blue", "old", "v1"), hpa(nil), s.pod("blue", "a"), s.pod("blue", "b"), s.pod("blue-canary", "c"))
	s.From = Mark{Revision: uint64(len(s.Events)), Time: s.now}
	return s
}

func (s *story) add(objects ...metav1.Object) {
	for _, object := range objects {
		s.Events = append(s.Events, Event{Revision: uint64(len(s.Events) + 1), Time: s.now, Object: object})
	}
}

func (s *story) end(pod *corev1.Pod) {
	s.add(pod)
	s.Events[len(s.Events)-1].Deleted = true
}

func (s *story) write(resource, name, body string) {
	resource, subresource, _ := strings.Cut(resource, "/")
	s.Writes = append(s.Writes, plane.Write{Time: s.now, Verb: "patch", Namespace: "shop", Resource: resource, Subresource: subresource, Name: name, Body: []byte(body)})
}

func ownedBy(owner, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, UID: types.UID(name), Labels: map[string]string{"pod-template-hash": "x"},
		OwnerReferences: []metav1.OwnerReference{{Name: owner, Controller: new(true)}},
	}
}

func (s *story) pod(slot, name string) *corev1.Pod {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(s.now)}
	return &corev1.Pod{ObjectMeta: ownedBy(slot+"-x", name), Status: corev1.PodStatus{Conditions: []corev1.PodCondition{ready}}}
}

func (s *story) terminating(slot, name string) *corev1.Pod {
	pod := s.pod(slot, name)
	pod.DeletionTimestamp = new(metav1.NewTime(s.now))
	return pod
}

func replicaSet(slot, name, image string) *appsv1.ReplicaSet {
	set := &appsv1.ReplicaSet{ObjectMeta: ownedBy(slot, name)}
	set.Spec.Template.Spec.Containers = []corev1.Container{{Image: image}}
	return set
}

type autoscaler = autoscalingv2.HorizontalPodAutoscaler

func hpa(edit func(*autoscaler)) *autoscaler {
	h := &autoscaler{ObjectMeta: metav1.ObjectMeta{Name: "web", Annotations: map[string]string{"handover.dev/settle": "1m"}}}
	h.Spec = autoscalingv2.HorizontalPodAutoscalerSpec{MinReplicas: new(int32(2)), MaxReplicas: 9}
	if edit != nil {
		edit(h)
	}
	return h
}

func TestChecks(t *testing.T) {
	capacity := func(h History) error { return Capacity(h, 2) }
	surge := func(h History) error { return Surge(h, 3) }
	comesBack := func(h History) error { return AutoscalingComesBack(h, hpa(nil)) }
	noRestarts := func(h History) error { return NoRestarts(h, "v2") }
	optIn := func(h History) error { return OptIn(h, "horizontalpodautoscalers/web") }
	replaceAfter := func(wait time.Duration) func(*story) {
		return func(s *story) {
			s.add(s.pod("green", "new"))
			s.now = s.now.Add(wait)
			s.add(s.terminating("blue", "a"))
		}
	}
	editHPA := func(edit func(*autoscaler)) func(*story) { return func(s *story) { s.add(hpa(edit)) } }
	kept := func(h History) error { return CountIsKept(h, hpa(nil)) }
	scaleUnder := func(down autoscalingv2.ScalingPolicySelect, counts ...int32) func(*story) {
		return func(s *story) {
			s.add(hpa(func(h *autoscaler) {
				h.Spec.ScaleTargetRef.Name = "blue"
				h.Spec.Behavior = &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleDown: &autoscalingv2.HPAScalingRules{SelectPolicy: &down}}
			}))
			for _, count := range counts {
				s.add(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "blue"}, Spec: appsv1.DeploymentSpec{Replicas: &count}})
			}
		}
	}

	for name, c := range map[string]struct {
		check func(History) error
		tell  func(*story)
		want  string // in the error; empty for none
	}{
		"a pod replaced in time":         {capacity, replaceAfter(5 * time.Second), ""},
		"a pod not ready for long":       {capacity, replaceAfter(4 * time.Second), "1 pods available"},
		"a dip of one event":             {capacity, func(s *story) { s.add(s.terminating("blue", "a"), s.pod("blue", "d")) }, "1 pods available"},
		"short already at the mark":      {func(h History) error { return Capacity(h, 3) }, func(*story) {}, "2 pods available"},
		"a pod that ended makes room":    {surge, func(s *story) { s.end(s.pod("blue", "a")); s.add(s.pod("green", "d"), s.pod("green", "e")) }, ""},
		"a terminating pod still counts": {surge, func(s *story) { s.add(s.terminating("blue", "a"), s.pod("green", "d"), s.pod("green", "e")) }, "4 pods"},

		"paused and resumed": {comesBack, func(s *story) { s.add(hpa(func(h *autoscaler) { h.Spec.ScaleTargetRef.Name = "none" }), hpa(nil)) }, ""},
		"left paused":        {comesBack, editHPA(func(h *autoscaler) { h.Spec.ScaleTargetRef.Name = "none" }), "another spec"},
		"record left":        {comesBack, editHPA(func(h *autoscaler) { h.Annotations["handover.dev/undo"] = "{}" }), "handover.dev/undo"},
		"setting removed":    {comesBack, editHPA(func(h *autoscaler) { h.Annotations = nil }), "its user wrote"},
		"ownership left":     {comesBack, editHPA(func(h *autoscaler) { h.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "handover"}} }), "owned by handover"},
		"HPA deleted":        {comesBack, func(s *story) { s.add(hpa(nil)); s.Events[len(s.Events)-1].Deleted = true }, "is gone"},

		"a rise while frozen":   {kept, scaleUnder(autoscalingv2.DisabledPolicySelect, 4, 9), ""},
		"a fall while frozen":   {kept, scaleUnder(autoscalingv2.DisabledPolicySelect, 4, 6, 5), "fell from 6 to 5"},
		"a fall while live":     {kept, scaleUnder(autoscalingv2.MaxChangePolicySelect, 4, 2), ""},
		"a count out of bounds": {kept, scaleUnder(autoscalingv2.MaxChangePolicySelect, 10), "the count was 10"},
		"a lowered minimum":     {kept, editHPA(func(h *autoscaler) { h.Spec.MinReplicas = new(int32(1)) }), "bounds 1 to 9"},
		"a raised maximum":      {kept, editHPA(func(h *autoscaler) { h.Spec.MaxReplicas = 12 }), "bounds 2 to 12"},

		"a release":             {noRestarts, func(s *story) { s.add(replicaSet("green", "new", "v2"), replicaSet("blue", "old", "v1")) }, ""},
		"a restart":             {noRestarts, func(s *story) { s.add(replicaSet("green", "new", "v2"), replicaSet("green", "again", "v2")) }, "ReplicaSet again"},
		"a template patched":    {noRestarts, func(s *story) { s.write("deployments", "blue", `{"spec":{"template":{}}}`) }, "pod template"},
		"a template by path":    {noRestarts, func(s *story) { s.write("deployments", "blue", `[{"path":"/spec/template/spec"}]`) }, "pod template"},
		"managedFields patched": {noRestarts, func(s *story) { s.write("deployments", "blue", `{"f:template":{}}`) }, ""},

		"only the Lease":   {Quiet, func(s *story) { s.write("leases", "handover", "") }, ""},
		"an Event at rest": {Quiet, func(s *story) { s.write("events", "e", "") }, "shop/events/e"},

		"named objects": {optIn, func(s *story) {
			s.write("deployments/scale", "blue", "")
			s.write("horizontalpodautoscalers", "web", "")
		}, ""},
		"a bystander":       {optIn, func(s *story) { s.write("deployments/scale", "other", "") }, "deployments/other/scale"},
		"another namespace": {optIn, func(s *story) { s.write("deployments", "blue", ""); s.Writes[0].Namespace = "bank" }, "bank/deployments/blue"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory()
			c.tell(s)
			switch err := c.check(s.History); {
			case c.want == "" && err != nil:
				t.Errorf("a good history failed: %v", err)
			case c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "blue: spec")):
				t.Errorf("got %v, want %q and a timeline", err, c.want)
			}
		})
	}
}
