package fsm

import "time"

var testNow = time.Unix(1000, 0)

// flightOf is a handover from blue to green.
func flightOf(phase Phase, h Handover, blue, green Slot, settings Settings, autoscalers ...Autoscaler) flight {
	blue.Name, green.Name, h.Plan.From, h.Plan.To, h.Plan.Outcome = "blue", "green", "blue", "green", Completed
	v := newView(State{Phase: phase, Handover: &h}, Observation{Slots: [2]Slot{blue, green}, Settings: settings, Autoscalers: autoscalers}, testNow)
	return v.flight()
}
