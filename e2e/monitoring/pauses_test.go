//go:build e2e

package monitoring

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestAPauseByHandIsAFaultOnlyOnceItsTimeIsUp(t *testing.T) {
	t.Parallel()
	const down = "HandoverDownWithAutoscalingPaused"
	s := newScenario(t)
	s.Pair(scenario.PairOptions{Name: "paused", Replicas: 2, Labels: labels.Set{}})
	warming := s.Pair(scenario.PairOptions{Name: "warming", Replicas: 2, Labels: labels.Set{}, Annotations: map[string]string{"handover.dev/protect": "true", "handover.dev/warm-up": "1h"}})
	handover := s.Run(scenario.RunOptions{})
	handover.AwaitMetric(1, "handover_workload_phase", `workload="warming-blue"`)
	warming.Release(scenario.Blue, "shop:2")
	handover.Do("pause", "hpa/paused", "--for", "2h")
	p := startPrometheus(s, quick, pod("a", handover))
	p.awaitData("count(workload:handover_pause:last_seen_seconds) == 2")
	p.awaitFreshRules()
	for _, r := range p.rules {
		// That is past pausedSeconds, and the samples are not stale yet.
		if due := p.queryAt(r.Expr, time.Now().Add(270*time.Second)); r.Alert != "" && len(due) > 0 {
			t.Errorf("%s would fire for %v", r.Alert, due)
		}
	}

	handover.Kill()
	p.awaitFiring(down, "/warming-blue gets no more pods under load")
	if firing := p.alerts(down); len(firing) != 1 {
		t.Errorf("the pause is within its time, and yet: %+v", firing)
	}
	for _, r := range p.rules {
		if due := p.queryAt(r.Expr, time.Now().Add(3*time.Hour)); r.Alert == down && len(due) != 2 {
			t.Errorf("once the time is up, it would fire for %v", due)
		}
	}
}
