//go:build e2e

package guarded

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/keys"
)

func TestAGateAndARejectionOutlastTheCoordinator(t *testing.T) {
	elected := scenario.RunOptions{Elect: true, Flags: []string{"--leader-elect-lease-duration", "8s"}, Config: "guards: {patience: 2s}"}
	s := stage(t, scenario.AppOptions{Annotations: scenario.Guard(twoGates), NoHPA: true}).run(elected)
	s.web.ReleaseGated(second)
	s.atGate(1, versions{first: 6, second: 1})
	s.approve()
	s.atGate(2, versions{first: 6, second: 3})

	// The standby has a store of its own, which is empty.
	standby := s.Run(elected)
	s.handover.Kill()
	s.handover = standby
	s.atGate(2, versions{first: 6, second: 3})
	s.handover.Do("rollback", "deployment/web")

	s.handover.LoseStore()
	s.handover.Elect = false
	s.handover.Restart()
	s.handover.AwaitTurnedBack(s.web.Pair, second)
	s.web.AwaitVersions(versions{first: 6})

	scenario.MustContain(t, s.handover.Do("continue", "deployment/web"), "from the first step")
	s.atGate(1, versions{first: 6, second: 1})
	s.Must(checks.Share(s.history(), second, 3))
	s.Must(checks.Serves(s.history(), first, 6))
}

func TestRestoreGivesADeploymentBackAtAGate(t *testing.T) {
	s := withSteps(t, oneGate)
	s.web.ReleaseGated(second)
	s.atGate(1, versions{first: 6, second: 1})
	scenario.MustContain(t, s.deployment().Annotations[keys.Note], "runs out", "kubectl patch deployment/web")
	s.handover.Kill()
	scenario.MustExit(t, s.Ask("status"), 0, "step 1 of 1")
	scenario.MustExit(t, s.CLI("restore"), 0, "web")
	s.mustBeAsWritten()
	s.web.AwaitVersions(versions{second: 6})
}
