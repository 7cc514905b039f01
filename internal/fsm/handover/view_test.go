package handover

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

var testNow = time.Unix(1000, 0)

// flightOf is a handover from blue to green.
func flightOf(phase machine.Phase, h machine.Handover, blue, green Slot, settings machine.Settings, autoscalers ...autoscaler.Autoscaler) flight {
	blue.Name, green.Name, h.Plan.From, h.Plan.To, h.Plan.Outcome = "blue", "green", "blue", "green", record.Completed
	v := newView(machine.State{Phase: phase, Handover: &h}, Observation{Slots: [2]Slot{blue, green}, Settings: settings, Autoscalers: autoscalers}, testNow)
	return v.flight()
}
