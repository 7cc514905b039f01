//go:build e2e

package rivals

import (
	"testing"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

func TestHelmPassesABrokenReleaseThatWaitFails(t *testing.T) {
	t.Parallel()
	s := install(t, "autoscalers.blue=blue,autoscalers.green=green,active=blue")
	// The hold keeps Helm's look at the empty slot ahead of the first pod, as the HPA controller's
	// period of 15 seconds does in a cluster.
	s.handover.Do("hold", "web")
	mustHelm(s.Scenario, "--wait", "--rollback-on-failure", "--set", "active=green,images.green=shop:broken")
	s.handover.Do("continue", "web")
	s.awaitSlots(pods(3, 3), pods(0, 1))
	s.stall(machine.PodsNotReady)
	mustExit(t, s.handover.CLI("wait", "web", "--image", "shop:broken"), 1, "stalled (PodsNotReady)")
}

// Helm 3 applies client-side, and Helm 4 keeps to the way of the last revision.
func TestAReleaseThatIsAppliedClientSideIsHandedOver(t *testing.T) {
	t.Parallel()
	s := install(t, "autoscalers.blue=blue,autoscalers.green=green,active=blue")
	mustHelm(s.Scenario, "--server-side=false")
	mustHelm(s.Scenario, "--set", "active=green,images.green="+second)
	mustExit(t, s.handover.CLI("wait", "web", "--image", second), 0, "web is on green")
}
