package fsm

import (
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/fsm/internal/replicas"
)

func TestARiseOfTheNewSlotCountsForBoth(t *testing.T) {
	slot := func(spec, ready int32) replicas.Counts {
		return replicas.Counts{Spec: spec, Pods: spec, Ready: ready, Available: ready}
	}
	for name, c := range map[string]struct {
		hpa      Autoscaler
		to, from replicas.Counts
		want     int32
	}{
		"no rise":                        {Autoscaler{}, slot(2, 2), slot(4, 4), 0},
		"doubled":                        {Autoscaler{Rise: Rise{From: 2, Factor: 1.98}}, slot(4, 2), slot(4, 4), 12},
		"a little, on one pod":           {Autoscaler{Rise: Rise{From: 1, Factor: 1.15}}, slot(2, 1), slot(5, 5), 7},
		"the added pods are ready":       {Autoscaler{Rise: Rise{From: 2, Factor: 1.98}}, slot(8, 8), slot(4, 4), 12},
		"old pods that take no load":     {Autoscaler{Rise: Rise{From: 2, Factor: 2}}, slot(4, 2), slot(4, 1), 6},
		"a factor that floats round up":  {Autoscaler{Rise: Rise{From: 10, Factor: 1.1}}, slot(11, 10), slot(40, 40), 55},
		"a metric for the whole load":    {Autoscaler{WholeLoad: true, Rise: Rise{From: 2, Factor: 3}}, slot(6, 2), slot(4, 4), 0},
		"a status that nobody could use": {Autoscaler{Rise: Rise{From: 1, Factor: 2e9}}, slot(1, 1), slot(4, 4), replicas.Most},
	} {
		if got := riseOfBothSlots(c.hpa, c.to, c.from.Serving()); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestARiseAtAGateGoesToTheNewSlot(t *testing.T) {
	undo := Undo{Target: "blue", Aim: "green", ScaleDown: new("")}
	for name, c := range map[string]struct {
		target     string
		blue, want int32
	}{
		"following":                   {"green", 3, 9},
		"someone shrank the old slot": {"green", 1, 9},
		"paused":                      {PausedTarget("blue", "1"), 3, 0},
	} {
		h := Handover{Plan: Plan{N: 12}, Left: map[string]int32{"blue": 3}, Undos: map[string]Undo{"": undo}}
		f := flightOf(Waiting, h, Slot{Spec: c.blue}, Slot{}, Settings{}, Autoscaler{Target: c.target, ScaleDown: "Disabled"})
		if got := f.limits().newForLoad; got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestALostFightNamesEveryFieldThatIsMoved(t *testing.T) {
	for _, upOnly := range []bool{false, true} {
		v := view{obs: Observation{Settings: Settings{ScaleUpOnly: upOnly}}}
		if next := v.lostFight(KindAutoscaler, "gitops").Next; strings.Contains(next, "/spec/maxReplicas, /spec/behavior") != upOnly {
			t.Errorf("with scale-up-only %t: %s", upOnly, next)
		}
	}
}

func TestNoWriteComesBetweenARiseAndItsReport(t *testing.T) {
	for name, c := range map[string]struct {
		writer  string
		desired int32
		after   time.Duration
		want    bool
	}{
		"not reported yet": {"hpa", 2, 0, true},
		"reported":         {"hpa", 4, 0, false},
		"never reported":   {"hpa", 2, riseReport, false},
		"our own count":    {"", 2, 0, false},
	} {
		undo := Undo{Target: "blue", Aim: "green", ScaleDown: new("")}
		f := flightOf(Transferring, Handover{Undos: map[string]Undo{"": undo}}, Slot{}, Slot{Spec: 4, Writer: c.writer, ViaScale: true}, Settings{},
			Autoscaler{Target: "green", ScaleDown: "Disabled", Desired: c.desired})
		f.state.LastProgress = testNow.Add(-c.after)
		if got := f.awaitsRise(); got != c.want || f.nextAlarm().IsZero() == c.want {
			t.Errorf("%s: got %t, with a wake at %v", name, got, f.nextAlarm())
		}
	}
}
