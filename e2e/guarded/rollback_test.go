//go:build e2e

package guarded

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

func TestABadVersionIsTurnedBackAndTheNextGoesOut(t *testing.T) {
	s := withSteps(t, oneGate)
	s.web.Release(broken)
	scenario.MustExit(t, s.handover.CLI("wait", "deployment/web"), 1, "was turned back from "+broken+" to "+first, "CrashLoop")
	s.handover.AwaitTurnedBack(s.web.Pair, broken)
	s.web.AwaitVersions(versions{first: 6})
	s.handover.AwaitMetric(1, "handover_workload_rejected", `version="`+broken+`"`)
	s.AwaitEvent("RolloutTurnedBack", broken)
	scenario.MustContain(t, s.handover.Do("status"), broken+" was turned back")
	scenario.MustExit(t, s.Ask("status"), 0, broken+" was turned back")

	// Someone lifts the pause, and the rejection stands.
	s.kubectl("rollout resume deployment/web")
	s.Await("the pause to be back", func() bool { return s.deployment().Spec.Paused })
	s.web.AwaitVersions(versions{first: 6})

	s.web.ReleaseGated(third)
	s.atGate(1, versions{first: 6, third: 1})
	s.Must(checks.Serves(s.history(), first, 6))
	s.Must(checks.Share(s.history(), broken, 1))
	s.Must(checks.NoRestarts(s.history(), broken, third))
}

func TestACrashAfterTheRolloutIsCompleteIsTurnedBack(t *testing.T) {
	annotations := scenario.Guard("")
	annotations["handover.dev/warm-up"] = "1h"
	s := stage(t, scenario.AppOptions{Annotations: annotations, NoHPA: true}).run(scenario.RunOptions{})
	s.web.Release(second)
	s.kubectl("rollout status deployment/web")
	pipeline := s.handover.Begin("wait", "deployment/web")
	pipeline.AwaitLine("watching for crashes")
	// The old ReplicaSet knows nothing of this count.
	s.kubectl("scale deployment/web --replicas 8")
	s.web.AwaitVersions(versions{second: 8})

	s.Crash(second)
	scenario.MustExit(t, pipeline.End(), 1, "was turned back", "CrashLoop")
	s.handover.AwaitTurnedBack(s.web.Pair, second)
	s.web.AwaitVersions(versions{first: 8})
	s.Must(checks.NoRestarts(s.history(), second))

	// It stays paused when the guard ends, or the rejected version would go out. The note says how to go on.
	s.kubectl("annotate deployment/web handover.dev/on-stall-")
	s.handover.Stop()
	s.Paste(s.deployment().Annotations[keys.Note])
	s.Await("the rollout to go on", func() bool { return s.web.Mix().Pods[second] > 0 })
}

func TestWithoutARollbackItStaysAndSaysWhatToType(t *testing.T) {
	s := stage(t, scenario.AppOptions{Annotations: map[string]string{"handover.dev/steps": "[{percent: 10}]"}, NoHPA: true}).run(scenario.RunOptions{})
	s.web.Release(broken)
	stall := s.handover.AwaitStall(s.web.Pair, machine.PodsNotReady)
	scenario.MustExit(t, s.handover.CLI("wait", "deployment/web"), 1, "CrashLoop", "handover rollback deployment/web")
	if pods := s.web.Mix().Pods; pods[broken] != 1 || s.deployment().Spec.Paused {
		t.Fatalf("it has not stayed where it was: %v", pods)
	}
	s.handover.Paste(stall.Next)
	s.web.AwaitVersions(versions{first: 6})
	s.Must(checks.Serves(s.history(), first, 6))
}

func TestAFirstVersionHasNothingToGoBackTo(t *testing.T) {
	s := withSteps(t, oneGate)
	s.kubectl("create deployment fresh --image " + broken)
	s.kubectl("annotate deployment/fresh handover.dev/on-stall=rollback")
	scenario.MustExit(t, s.handover.CLI("wait", "deployment/fresh"), 1, "no earlier version")
	if paused := s.kubectl("get deployment/fresh -o jsonpath={.spec.paused}"); paused != "" {
		t.Errorf("paused is %s", paused)
	}
}
