package fsm

import "time"

// Rescue lists writes that make each autoscaler live and as its user wrote it, going
// by nothing but the autoscaler itself. It is for when [Decide] cannot be run. The
// records stay, so that the handover can go on later.
func Rescue(autoscalers []Autoscaler, slot string) []Action {
	p := pass{view: newView(State{}, Observation{Autoscalers: autoscalers}, time.Time{})}
	p.seeUsersMaximum()
	p.seeFreezes()
	var actions []Action
	for _, a := range p.autoscalers {
		want := placement{slot: a.Slot()}
		if len(autoscalers) == 1 && a.InHandover() && slot != "" {
			want.slot = slot
		}
		if action := p.aim(a, want); action != nil {
			actions = append(actions, *action)
		}
	}
	return actions
}
