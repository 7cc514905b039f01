//go:build e2e

package monitoring

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestAStuckRolloutABlindAutoscalerAndARollbackReachThePager(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	plain := func(name string, layout scenario.Layout) *scenario.Pair {
		return s.Pair(scenario.PairOptions{Name: name, Replicas: 2, Layout: layout, Labels: labels.Set{}})
	}
	api, slow, blind := plain("api", scenario.NoHPA), plain("slow", scenario.NoHPA), plain("blind", scenario.LoneHPA)
	paused := plain("paused", scenario.NoHPA)
	plain("short", scenario.NoHPA)
	web := s.Pair(scenario.PairOptions{Name: "web", Replicas: 2, Layout: scenario.NoHPA, Annotations: map[string]string{deadline: "3s", "handover.dev/on-stall": "rollback"}})
	handover := s.Run(scenario.RunOptions{Config: "guards: {patience: 1s}"})
	handover.AwaitSeen(web)
	p := startPrometheus(s, quick, pod("a", handover), pod("a-again", handover))
	pager := p.startAlertmanager()
	p.awaitFreshRules()
	if early := p.alerts("HandoverRolledBack"); len(early) > 0 {
		t.Errorf("nothing has been rolled back, and yet: %+v", early)
	}

	s.Node.SetNeverReady(s.Namespace, func(pod *corev1.Pod) bool { return actors.ImageContains("shop:2")(pod) || pod.Labels["app"] == "short" })
	s.FailProbes("short")
	paused.Patch(scenario.Blue, `{"spec":{"paused":true}}`)
	paused.Release(scenario.Blue, "shop:2")
	web.Release(green, "shop:2")
	slow.Release(scenario.Blue, "shop:probe")
	api.Release(scenario.Blue, "shop:imagepull")
	blind.LoadFor(2)
	blind.PatchHPA(0, `{"spec":{"metrics":[{"type":"Resource","resource":{"name":"memory","target":{"type":"Utilization","averageUtilization":80}}}]}}`)

	stuck := pager.await("HandoverRolloutStuck", "api-blue", "firing")
	if want := "The rollout of Deployment " + s.Namespace + "/api-blue is stuck: ImagePull."; stuck.Annotations["summary"] != want {
		t.Errorf("the summary is %q, want %q", stuck.Annotations["summary"], want)
	}
	follow := func(n notification, evidence ...string) {
		t.Helper()
		scenario.MustContain(t, handover.Paste(n.Annotations["description"]), evidence...)
	}
	follow(stuck, "ImagePull")
	// It is blind from the start, for want of a load, so the alert does not show that it has seen the new metric.
	s.Await("the HPA to miss its request for memory", func() bool {
		return slices.ContainsFunc(blind.HPA(0).Status.Conditions, func(c autoscalingv2.HorizontalPodAutoscalerCondition) bool {
			return strings.Contains(c.Message, "memory")
		})
	})
	follow(pager.await("HandoverAutoscalerBlind", "blind", "firing"), "memory")
	rolledBack := pager.await("HandoverRolledBack", "web", "firing")
	scenario.MustContain(t, rolledBack.Annotations["summary"], s.Namespace+"/web")
	follow(rolledBack, "shop:2", "rolled")

	tables := map[string]struct{ name, cause model.LabelValue }{
		"Stuck": {"api-blue", "ImagePull"}, "Rolling": {"slow-blue", "ProbeFailing"}, "Paused": {"paused-blue", ""}, "Short": {"short-blue", "ProbeFailing"},
	}
	for title, want := range tables {
		series := fmt.Sprintf("handover_rollout_state{name=%q, state=%q, cause=%q}", want.name, strings.ToLower(title), want.cause)
		s.Await(series+" from both targets", func() bool { return len(p.query(series)) == 2 })
	}
	rows := p.checkDashboard("handover-rollouts.json", "", map[string]float64{"Stuck": 1, "Rolling": 1, "Paused": 1, "Short": 1, "Blind autoscalers": 1})
	for title, want := range tables {
		if row := rows[title]; row["name"] != want.name || row["cause"] != want.cause {
			t.Errorf("the table %s has %v, want %v", title, row, want)
		}
	}
	p.expectOnly("HandoverRolloutStuck", "HandoverAutoscalerBlind", "HandoverRolledBack", "HandoverStalled")

	api.Release(scenario.Blue, "shop:3")
	pager.await("HandoverRolloutStuck", "api-blue", "resolved")
}
