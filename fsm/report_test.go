package fsm

import (
	"testing"
	"time"
)

func TestLeastAvailable(t *testing.T) {
	plan := Plan{From: "blue", To: "green", N: 8}
	parked := &Handover{Plan: plan, Park: &Park{Side: "blue"}}
	for name, c := range map[string]struct {
		state                    State
		blue, green, unavailable int32
		noHPA                    bool
		want                     int32
	}{
		"at rest":                     {blue: 8},
		"moving":                      {state: State{Handover: &Handover{Plan: plan}}, blue: 1, green: 2, want: 8},
		"with maxUnavailable":         {state: State{Handover: &Handover{Plan: plan}}, blue: 8, unavailable: 2, want: 6},
		"parked and scaled down":      {state: State{Handover: parked}, blue: 3, green: 2, want: 3},
		"parked and scaled up":        {state: State{Handover: parked}, blue: 12, want: 8},
		"parked and emptied":          {state: State{Handover: parked}, green: 2, want: 8},
		"parked and still paused":     {state: State{Handover: parked, PausedSince: time.Unix(1, 0)}, blue: 3, want: 8},
		"parked with no autoscaler":   {state: State{Handover: parked}, blue: 3, noHPA: true, want: 8},
		"scaled down in a long drain": {state: State{Handover: &Handover{Plan: plan, Filled: true}}, green: 4, want: 4},
	} {
		obs := Observation{
			Slots:    [2]Slot{{Object: Object{Name: "blue"}, Spec: c.blue}, {Object: Object{Name: "green"}, Spec: c.green}},
			Settings: Settings{MaxSurge: Amount{Value: 1}, MaxUnavailable: Amount{Value: c.unavailable}},
		}
		if !c.noHPA {
			obs.Autoscalers = []Autoscaler{{}}
		}
		if got := LeastAvailable(c.state, obs); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
