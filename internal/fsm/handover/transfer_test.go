package handover

import (
	"testing"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func TestAnEmptySlotWaitsForThePauseOfAnHPAThatWouldRaiseIt(t *testing.T) {
	for name, c := range map[string]struct {
		hpa  autoscaler.Autoscaler
		spec int32
		want bool
	}{
		"its own HPA":          {autoscaler.Autoscaler{Target: record.PausedTarget("green", "1"), Min: 3}, 0, true},
		"seen to be paused":    {autoscaler.Autoscaler{Target: record.PausedTarget("green", "1"), Min: 3, SawPause: true}, 0, false},
		"a minimum that fits":  {autoscaler.Autoscaler{Target: record.PausedTarget("green", "1"), Min: 2}, 0, false},
		"the old slot's HPA":   {autoscaler.Autoscaler{Target: record.PausedTarget("blue", "1"), Min: 3}, 0, false},
		"a slot that is awake": {autoscaler.Autoscaler{Target: record.PausedTarget("green", "1"), Min: 3}, 1, false},
	} {
		if got := flightOf(machine.Pausing, machine.Handover{}, Slot{}, Slot{Spec: c.spec}, machine.Settings{}, c.hpa).wouldWakeAutoscaler(2); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
