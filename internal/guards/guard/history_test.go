package guard_test

import (
	"fmt"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/guards/guard"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// recalled is the verdict on the Deployment web and its HPA h.
func recalled(t *testing.T, h *guard.History, now time.Time) string {
	t.Helper()
	view, past := live(t, deployment("web", 2), hpa("h", "web")), h.Recall(now, time.Minute)
	view.Fights, view.Churns = past.Fights, past.Churns
	return verdict(view)
}

// play alternates two writes, and returns the time of the last.
func play(h *guard.History, first, second guard.Write, turns int, gap time.Duration) time.Time {
	state := func(turn int) *kube.ScaleInfo {
		w := []guard.Write{first, second}[turn%2]
		return (&kube.Deployment{Meta: kube.Meta{Name: "web"}, Replicas: w.Replicas, ViaScale: w.ViaScale, Ownership: kube.Ownership{Writer: w.Writer}}).ScaleInfo()
	}
	for turn := 1; turn <= turns; turn++ {
		h.Scaled(state(turn-1), state(turn), start.Add(time.Duration(turn)*gap))
	}
	return start.Add(time.Duration(turns) * gap)
}

func TestReplicaFight(t *testing.T) {
	scaler, operator := guard.Write{Writer: "vpa-recommender", ViaScale: true, Replicas: 6}, guard.Write{Writer: "operator", Replicas: 2}
	for name, c := range map[string]struct {
		first, second guard.Write
		turns         int
		gap           time.Duration
		want          string
	}{
		"three rounds":    {scaler, operator, 6, time.Second, "ReplicaFight web"},
		"slow resync":     {scaler, operator, 6, 10 * time.Minute, "ReplicaFight web"},
		"two rounds":      {scaler, operator, 5, time.Second, healthy},
		"hourly releases": {scaler, operator, 9, time.Hour, healthy},
		"no autoscaler":   {guard.Write{Writer: "helm", Replicas: 6}, operator, 9, time.Second, healthy},
		"our repair":      {guard.Write{Writer: kube.RepairManager, ViaScale: true, Replicas: 6}, operator, 9, time.Second, healthy},
		"the HPA alone":   {scaler, guard.Write{Writer: scaler.Writer, ViaScale: true, Replicas: 2}, 9, time.Second, healthy},
	} {
		var h guard.History
		last, hold := play(&h, c.first, c.second, c.turns, c.gap), max(time.Minute, 2*c.gap)
		if got := recalled(t, &h, last.Add(hold-time.Second)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if got := recalled(t, &h, last.Add(hold)); got != healthy {
			t.Errorf("%s: %q stays", name, got)
		}
		if !h.Recall(last.Add(time.Hour), time.Minute).Wake.IsZero() {
			t.Errorf("%s: the history never forgets", name)
		}
	}

	var h guard.History
	if past := h.Recall(play(&h, scaler, operator, 20, time.Second), time.Minute); len(past.Resets) != 1 {
		t.Errorf("a fight begins with one reset, not %v", past.Resets)
	}
}

func TestAutoscalerChurn(t *testing.T) {
	type stored = autoscalingv2.HorizontalPodAutoscaler
	annotate := func(h *stored, i int) { h.Annotations = map[string]string{"previous": fmt.Sprint(i)} }
	target := func(text string) autoscalingv2.MetricSpec {
		return autoscalingv2.MetricSpec{Pods: &autoscalingv2.PodsMetricSource{Target: autoscalingv2.MetricTarget{AverageValue: new(resource.MustParse(text))}}}
	}
	const churns = "AutoscalerChurn h"
	for name, c := range map[string]struct {
		edit func(h *stored, i int)
		gap  time.Duration
		want string
	}{
		"annotation": {annotate, time.Second, churns},
		"seldom":     {annotate, 2 * time.Minute, healthy},
		"made again": {func(h *stored, i int) { h.UID = types.UID(fmt.Sprint(i)) }, time.Second, churns},
		"spelling":   {func(h *stored, i int) { h.Spec.Metrics[0] = target([]string{"1Ki", "1024"}[i%2]) }, time.Second, churns},
		"order": {func(h *stored, i int) {
			h.Spec.Metrics[0], h.Spec.Metrics[i%2] = h.Spec.Metrics[i%2], h.Spec.Metrics[0]
		}, time.Second, churns},
		"status":      {func(h *stored, i int) { h.Status.CurrentReplicas = int32(i) }, time.Second, healthy},
		"real change": {func(h *stored, i int) { h.Spec.MaxReplicas = int32(i) }, time.Second, healthy},
		"our mark":    {func(h *stored, i int) { h.Annotations = map[string]string{"handover.dev/hold": fmt.Sprint(i)} }, time.Second, healthy},
		"made by us": {func(h *stored, i int) {
			h.UID, h.ManagedFields = types.UID(fmt.Sprint(i)), []metav1.ManagedFieldsEntry{{Manager: "handover-declared"}}
		}, time.Second, healthy},
	} {
		var history guard.History
		var old *kube.HPA
		var now time.Time
		for i := range 6 {
			whole := &stored{ObjectMeta: metav1.ObjectMeta{Name: "h"}}
			whole.Spec.Metrics = []autoscalingv2.MetricSpec{target("1"), target("2")}
			c.edit(whole, i)
			next := kube.TrimHPA(whole)
			if now = start.Add(time.Duration(i) * c.gap); old != nil && old.UID != next.UID {
				history.Rewritten(old, nil, now)
				old = nil
			}
			history.Rewritten(old, next, now)
			old = next
		}
		if got := recalled(t, &history, now); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if got := recalled(t, &history, now.Add(time.Minute)); got != healthy {
			t.Errorf("%s: %q stays", name, got)
		}
	}
}
