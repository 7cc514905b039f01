package fsm

import (
	"testing"
	"time"

	"github.com/handover-dev/handover/fsm/internal/undo"
)

func TestTheCapCountsEachOldPodOnce(t *testing.T) {
	for name, c := range map[string]struct {
		phase Phase
		from  Slot
		want  int32
	}{
		"whole":               {Transferring, Slot{Spec: 6, Replicas: 6, Pods: 6}, 8},
		"its status lags":     {Transferring, Slot{Spec: 4, Replicas: 6, Pods: 6, Terminating: 2}, 8},
		"at zero, and ending": {Draining, Slot{Pods: 5, Terminating: 5}, 9},
		"overdue to end":      {Stalled, Slot{Pods: 5, Terminating: 5}, 0},
		"gone":                {Settling, Slot{}, 0},
	} {
		settings := Settings{ScaleUpOnly: true, MaxSurge: Amount{Value: 2}}
		f := flightOf(c.phase, Handover{Plan: Plan{N: 8}}, c.from, Slot{Spec: 2}, settings, Autoscaler{Max: 12, CanFollow: true})
		if got := f.capFor(f.autoscalers[0]); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

// scalingUpTo is a handover whose HPA is live on green, with this cap.
func scalingUpTo(limit int32, h Handover, green Slot) *pass {
	record := undo.Text(Plan{Coordinator: "handover", Started: testNow, From: "blue", To: "green", N: 12, Outcome: Completed}, &Undo{Target: "blue", MinReplicas: 1, Aim: "green", ScaleDown: new(""), Cap: limit, MaxReplicas: 12})
	settings := Settings{ScaleUpOnly: true, MaxSurge: Amount{Value: 2}, ProgressDeadline: time.Minute}
	f := flightOf(Transferring, h, Slot{Spec: 4, Pods: 4}, green, settings, Autoscaler{Target: "green", ScaleDown: "Disabled", Min: 1, Max: limit, CanFollow: true, Record: record})
	p := &pass{view: *f.view}
	p.seeUsersMaximum()
	return p
}

func TestTheNewSlotPassesAnOldCapOnlyAfterTheGrace(t *testing.T) {
	p := scalingUpTo(10, Handover{Plan: Plan{N: 12}, Cap: capHistory{Current: 5}}, Slot{Spec: 5, Pods: 5})
	p.trackCap()
	if got := p.flight().limits().newCount(); got != 5 {
		t.Errorf("at once it may have %d, want the old cap of 5", got)
	}
	p.now = p.nextAlarm()
	p.trackCap()
	if got := p.flight().limits().newCount(); got != 10 || p.now != testNow.Add(syncGrace) {
		t.Errorf("after %s it may have %d, want 10", p.now.Sub(testNow), got)
	}
}

func TestALateSyncIsOneAnswer(t *testing.T) {
	cut := Slot{Spec: 5, Pods: 8, Terminating: 3, Writer: "kube-controller-manager", ViaScale: true}
	p := scalingUpTo(10, Handover{Plan: Plan{N: 12}, Left: map[string]int32{"green": 8}}, cut)
	p.placeAutoscalers(p.flight().placeWhileMoving)
	if lowering := p.out.Actions[0]; lowering.Aim.Max != 7 || lowering.Answers != cut.Writer {
		t.Fatalf("got %s in answer to %q, want a cap of 7", lowering, lowering.Answers)
	}
	p.state = p.state.Did(p.out.Actions[0], testNow)
	if f := p.flight(); f.whoseCountItUndoes(f.to, 10) != "" {
		t.Error("the count that follows the lower cap is a second answer")
	}
}
