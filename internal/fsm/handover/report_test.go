package handover

import (
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func TestLeastAvailable(t *testing.T) {
	plan := record.Plan{From: "blue", To: "green", N: 8}
	parked := &machine.Handover{Plan: plan, Standstill: &machine.Standstill{HealthySlot: "blue"}}
	for name, c := range map[string]struct {
		state                    machine.State
		blue, green, unavailable int32
		noHPA                    bool
		want                     int32
	}{
		"at rest":                     {blue: 8},
		"moving":                      {state: machine.State{Handover: &machine.Handover{Plan: plan}}, blue: 1, green: 2, want: 8},
		"with maxUnavailable":         {state: machine.State{Handover: &machine.Handover{Plan: plan}}, blue: 8, unavailable: 2, want: 6},
		"parked and scaled down":      {state: machine.State{Handover: parked}, blue: 3, green: 2, want: 3},
		"parked and scaled up":        {state: machine.State{Handover: parked}, blue: 12, want: 8},
		"parked and emptied":          {state: machine.State{Handover: parked}, green: 2, want: 8},
		"parked and still paused":     {state: machine.State{Handover: parked, PausedSince: time.Unix(1, 0)}, blue: 3, want: 8},
		"parked with no autoscaler":   {state: machine.State{Handover: parked}, blue: 3, noHPA: true, want: 8},
		"scaled down in a long drain": {state: machine.State{Handover: &machine.Handover{Plan: plan, Filled: true}}, green: 4, want: 4},
	} {
		obs := Observation{
			Slots:    [2]Slot{{Object: machine.Object{Name: "blue"}, Spec: c.blue}, {Object: machine.Object{Name: "green"}, Spec: c.green}},
			Settings: machine.Settings{MaxSurge: machine.Amount{Value: 1}, MaxUnavailable: machine.Amount{Value: c.unavailable}},
		}
		if !c.noHPA {
			obs.Autoscalers = []autoscaler.Autoscaler{{}}
		}
		if got := LeastAvailable(c.state, obs); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
