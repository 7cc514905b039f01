package fsm

import "testing"

func TestAnEmptySlotWaitsForThePauseOfAnHPAThatWouldRaiseIt(t *testing.T) {
	for name, c := range map[string]struct {
		hpa  Autoscaler
		spec int32
		want bool
	}{
		"its own HPA":          {Autoscaler{Target: PausedTarget("green", "1"), Min: 3}, 0, true},
		"seen to be paused":    {Autoscaler{Target: PausedTarget("green", "1"), Min: 3, SawPause: true}, 0, false},
		"a minimum that fits":  {Autoscaler{Target: PausedTarget("green", "1"), Min: 2}, 0, false},
		"the old slot's HPA":   {Autoscaler{Target: PausedTarget("blue", "1"), Min: 3}, 0, false},
		"a slot that is awake": {Autoscaler{Target: PausedTarget("green", "1"), Min: 3}, 1, false},
	} {
		if got := flightOf(Pausing, Handover{}, Slot{}, Slot{Spec: c.spec}, Settings{}, c.hpa).wouldWakeAutoscaler(2); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
