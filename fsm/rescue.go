package fsm

// Rescue lists writes that make each autoscaler live and as its user wrote it, going
// by nothing but the autoscaler itself. It is for when [Decide] cannot be run. The
// records stay, so that the handover can go on later.
func Rescue(autoscalers []Autoscaler, slot string) []Action {
	var actions []Action
	for _, a := range autoscalers {
		p := pass{obs: Observation{Autoscalers: []Autoscaler{a}}}
		p.seeUsersMaximum()
		want := posture{slot: a.slot()}
		if len(autoscalers) == 1 && a.marked() && slot != "" {
			want.slot = slot
		}
		if action := p.aim(p.obs.Autoscalers[0], want); action != nil {
			actions = append(actions, *action)
		}
	}
	return actions
}
