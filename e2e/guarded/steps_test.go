//go:build e2e

package guarded

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestEachStepHoldsItsShareBesideAllTheOldPods(t *testing.T) {
	s := withSteps(t, twoGates)
	s.web.ReleaseGated(second)
	pipeline := s.handover.Begin("wait", "deployment/web")
	s.atGate(1, versions{first: 6, second: 1})
	pipeline.AwaitLine("step 1 of 2")
	s.handover.AwaitMetric(1, "handover_workload_step")
	s.AwaitEvent("RolloutWaiting", "step 1 of 2")
	scenario.MustContain(t, s.handover.Do("status"), "Waiting", "step 1 of 2", "handover continue deployment/web -n "+s.Namespace)
	scenario.MustContain(t, s.handover.Do("explain", "deployment/web"), "step 1 of 2")
	s.Must(checks.Share(s.history(), second, 1))

	s.handover.Paste(s.handover.AwaitGate(s.web.Pair, 1).Handover.Next)
	s.atGate(2, versions{first: 6, second: 3})
	s.Must(checks.Share(s.history(), second, 3))
	s.Must(checks.Serves(s.history(), first, 6))

	s.approve()
	scenario.MustExit(t, pipeline.End(), 0)
	s.atRest(versions{second: 6})
	s.Must(checks.Serves(s.history(), "", 5))
	s.Must(checks.NoRestarts(s.history(), second))
	scenario.MustContain(t, s.handover.Do("history", "deployment/web"), second, "completed", "approve")

	// At rest nothing is written.
	s.mark = s.web.Mark()
	s.web.Patch(`{"spec":{"revisionHistoryLimit":11}}`)
	s.handover.AwaitGuarded(s.web.Pair)
	s.web.Untouched(s.mark)

	s.written.RevisionHistoryLimit = new(int32(11))
	s.kubectl("annotate deployment/web handover.dev/steps- handover.dev/on-stall-")
	s.mustBeAsWritten()
}

func TestNoWayBackMeetsAGateOrLosesCapacity(t *testing.T) {
	s := withSteps(t, twoGates)
	s.web.ReleaseGated(second)
	s.atGate(1, versions{first: 6, second: 1})
	s.approve()
	s.atGate(2, versions{first: 6, second: 3})
	s.kubectl("rollout undo deployment/web")
	s.atRest(versions{first: 6})

	// A third version begins at the first step, and a change of count keeps the shares.
	s.web.ReleaseGated(second)
	s.atGate(1, versions{first: 6, second: 1})
	s.web.ReleaseGated(third)
	s.atGate(1, versions{first: 6, third: 1})
	s.kubectl("scale deployment/web --replicas 12")
	s.atGate(1, versions{first: 12, third: 2})
	s.kubectl("scale deployment/web --replicas 6")
	s.atGate(1, versions{first: 6, third: 1})
	s.web.Release(first)
	s.atRest(versions{first: 6})
	s.Must(checks.Serves(s.history(), "", 6))

	s.kubectl("rollout restart deployment/web")
	scenario.MustExit(t, s.handover.CLI("wait", "deployment/web"), 0)
	s.atRest(versions{first: 6})
}

func TestTheCountFollowsTheLoadAtAGate(t *testing.T) {
	s := stage(t, scenario.AppOptions{Annotations: scenario.Guard(oneGate)}).run(scenario.RunOptions{})
	s.web.ReleaseGated(second)
	s.atGate(1, versions{first: 6, second: 1})
	s.web.LoadFor(16)
	s.Await("the count to rise", func() bool { return s.web.Replicas() >= 12 && s.web.Mix().Ready[first] >= 12 })
	s.Must(checks.Serves(s.history(), first, 6))
	s.web.LoadFor(3)
	s.Await("the count to fall", func() bool { return s.web.Replicas() <= 4 })
	s.handover.AwaitGate(s.web.Pair, 1)
	s.approve()
	scenario.MustExit(t, s.handover.CLI("wait", "deployment/web"), 0)
	s.web.AwaitGivenBack()
	s.Must(checks.AutoscalingComesBack(s.history(), s.web.HPAs...))
}

func TestCommandsReleaseHoldAndRollBack(t *testing.T) {
	s := withSteps(t, "[{percent: 10}]")
	s.handover.Do("hold", "deployment/web", "--reason", "a change freeze")
	s.web.Gated(second, func() {
		scenario.MustExit(t, s.handover.CLI("release", "deployment/web", "--image", second), 1, "a change freeze")
	})
	s.web.AwaitVersions(versions{first: 6, second: 1})
	s.handover.Do("continue", "deployment/web")
	scenario.MustExit(t, s.handover.CLI("wait", "deployment/web"), 0)
	s.atRest(versions{second: 6})

	s.handover.Do("rollback", "deployment/web")
	s.atRest(versions{first: 6})
	scenario.MustContain(t, s.handover.Do("rollback", "deployment/web"), "nothing to do")
	s.Must(checks.Serves(s.history(), "", 5))
}
