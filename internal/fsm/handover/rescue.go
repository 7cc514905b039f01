package handover

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// Rescue lists writes that make each autoscaler live and as its user wrote it, going
// by nothing but the autoscaler itself. It is for when [Decide] cannot be run. The
// records stay, so that the handover can go on later.
func Rescue(autoscalers []autoscaler.Autoscaler, slot string) []machine.Action {
	p := pass{view: newView(machine.State{}, Observation{Autoscalers: autoscalers}, time.Time{})}
	p.seeUsersMaximum()
	p.seeFreezes()
	var actions []machine.Action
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
