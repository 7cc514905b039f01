//go:build e2e

package monitoring

import (
	"testing"
	"time"

	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestADeploymentThatWasLeftPausedHasAnAlert(t *testing.T) {
	t.Parallel()
	const paused = "HandoverDeploymentPaused"
	s := newScenario(t)
	web := s.App(scenario.AppOptions{Annotations: scenario.Guard("[{percent: 10, approval: true}]"), NoHPA: true})
	handover := s.Run(scenario.RunOptions{Config: "guards: {patience: 1s}"})
	handover.AwaitGuarded(web.Pair)
	p := startPrometheus(s, quick, pod("a", handover))
	web.ReleaseGated("shop:2")
	p.awaitPanel("Step", "web", "== 1")
	p.awaitPanel("At its gate", "web", ">= 0")
	web.Release("shop:crashloop")
	p.awaitPanel("Rejected", "web", `and on (version) label_replace(vector(1), "version", "shop:crashloop", "", "")`)
	p.awaitFiring(paused, "the rejected template")
	if also := p.alerts("HandoverStalled"); len(also) > 0 {
		t.Errorf("one rejection has two alerts: %+v", also)
	}

	handover.Kill()
	p.awaitData("absent(handover_workload_rejected)")
	for _, r := range p.rules {
		if r.Alert == paused && len(p.queryAt(r.Expr, time.Now().Add(time.Hour))) != 1 {
			t.Error("the alert does not outlast the coordinator")
		}
	}
}
