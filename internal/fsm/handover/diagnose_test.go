package handover

import (
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func TestAnOverduePauseOfKeda(t *testing.T) {
	diagnose := func(seenAt time.Time) machine.Event {
		keda := autoscaler.Autoscaler{Object: machine.Object{Kind: machine.KindScaledObject}, Target: record.PausedTarget("blue", "1"), SawPause: !seenAt.IsZero()}
		return flightOf(machine.Pausing, machine.Handover{PauseProof: machine.PauseProof{SeenAt: seenAt}}, Slot{}, Slot{}, machine.Settings{}, keda).diagnose(nil)
	}
	if stall := diagnose(time.Time{}).Stall; stall.Reason != machine.PauseUnconfirmed || !strings.Contains(stall.Next, "KEDA") {
		t.Errorf("with no answer from KEDA: %+v", stall)
	}
	if ev := diagnose(testNow); ev.Name != "" {
		t.Errorf("in the grace after its answer: %+v", ev)
	}
}
