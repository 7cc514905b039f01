package fsm

import (
	"strings"
	"testing"
	"time"
)

func TestAnOverduePauseOfKeda(t *testing.T) {
	diagnose := func(seenAt time.Time) event {
		keda := Autoscaler{Object: Object{Kind: KindScaledObject}, Target: PausedTarget("blue", "1"), SawPause: !seenAt.IsZero()}
		return flightOf(Pausing, Handover{PauseProof: PauseProof{SeenAt: seenAt}}, Slot{}, Slot{}, Settings{}, keda).diagnose(nil)
	}
	if stall := diagnose(time.Time{}).stall; stall.Reason != PauseUnconfirmed || !strings.Contains(stall.Next, "KEDA") {
		t.Errorf("with no answer from KEDA: %+v", stall)
	}
	if ev := diagnose(testNow); ev.name != "" {
		t.Errorf("in the grace after its answer: %+v", ev)
	}
}
