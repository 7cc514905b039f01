//go:build e2e

package monitoring

import (
	"strings"
	"testing"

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
	web := s.Pair(scenario.PairOptions{Name: "web", Replicas: 2, Layout: scenario.NoHPA, Annotations: map[string]string{deadline: "3s", "handover.dev/on-stall": "rollback"}})
	handover := s.Run(scenario.RunOptions{Config: "guards: {patience: 1s}"})
	handover.AwaitSeen(web)
	p := startPrometheus(s, quick, pod("a", handover), pod("a-again", handover))
	pager := p.startAlertmanager()
	p.awaitFreshRules()
	if early := p.alerts("HandoverRolledBack"); len(early) > 0 {
		t.Errorf("nothing has been rolled back, and yet: %+v", early)
	}

	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	web.Release(green, "shop:2")
	slow.Release(scenario.Blue, "shop:2")
	api.Release(scenario.Blue, "shop:imagepull")
	blind.LoadFor(2)
	blind.PatchHPA(0, `{"spec":{"metrics":[{"type":"Resource","resource":{"name":"memory","target":{"type":"Utilization","averageUtilization":80}}}]}}`)

	stuck := pager.await("HandoverRolloutStuck", "api-blue", "firing")
	if want := "The rollout of Deployment " + s.Namespace + "/api-blue is stuck: ImagePull."; stuck.Annotations["summary"] != want {
		t.Errorf("the summary is %q, want %q", stuck.Annotations["summary"], want)
	}
	follow := func(n notification, evidence string) {
		t.Helper()
		command := strings.Split(n.Annotations["description"], "`")[1]
		// Do adds the namespace again, which does no harm.
		if out := handover.Do(strings.Fields(strings.Replace(command, " -A", "", 1))[1:]...); !strings.Contains(out, evidence) {
			t.Errorf("%s does not show %q:\n%s", command, evidence, out)
		}
	}
	follow(stuck, "ImagePull")
	follow(pager.await("HandoverAutoscalerBlind", "blind", "firing"), "memory")
	follow(pager.await("HandoverRolledBack", "", "firing"), "The release on web-green was rejected")
	p.checkDashboard("handover-rollouts.json", "", map[string]float64{"Stuck": 1, "Rolling": 1, "Blind autoscalers": 1})
	p.expectOnly("HandoverRolloutStuck", "HandoverAutoscalerBlind", "HandoverRolledBack", "HandoverStalled")

	api.Release(scenario.Blue, "shop:3")
	pager.await("HandoverRolloutStuck", "api-blue", "resolved")
}
