package handover

import (
	"cmp"
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/replicas"
)

// serviceSwitch keeps the old slot whole for as long as a Service needs it.
var serviceSwitch = feature{
	limit: func(f flight, l limits) limits {
		switch {
		case f.serviceOnlyOn(f.from) != "":
			l.oldAtLeast = max(l.oldAtLeast, f.from.Spec)
		case !f.clientsHaveFollowed():
			// It may still lose replicas beyond N, which would keep the new slot from filling.
			l.oldAtLeast = max(l.oldAtLeast, f.bounds().Shrink(f.from.pods, replicas.Counts{}))
		}
		return l
	},
	obstacle: (*view).unfitService,
	alarms:   func(f flight) []time.Time { return []time.Time{f.serviceDelayEnds()} },
}

// Traffic is a Service whose selector a handover switches.
type Traffic struct {
	machine.Object
	Missing bool
	// Selects says, by slot, whether the Service selects its pods, and Selectors
	// what would select them alone.
	Selects   [2]bool
	Selectors [2]string
	// Writer is the field manager that last set the selector, unless we did.
	Writer string
	// Ours says that we own a field of the Service.
	Ours bool
}

// hasAllTraffic says that the switched Service selects this slot and not its twin.
func (v *view) hasAllTraffic(s *slot) bool {
	t := v.obs.Traffic
	return t != nil && s.Name != "" && t.Selects[s.index] && !t.Selects[1-s.index]
}

// serviceOnlyOn names a Service that is not switched, and would lose its pods if the slot drained.
func (v *view) serviceOnlyOn(s *slot) string {
	if v.twin(s).Service != "" || s.Spec == 0 || v.obs.Traffic != nil {
		return ""
	}
	return s.Service
}

// sharingLoad counts a slot's pods that take load off its twin. Behind a switched Service none does.
func (v *view) sharingLoad(s *slot) int32 {
	if v.obs.Traffic != nil {
		return 0
	}
	return s.pods.TakingLoad()
}

// trafficArrived says that no Service is a reason to keep the old slot.
func (f flight) trafficArrived() bool {
	if t := f.obs.Traffic; t != nil {
		return f.hasAllTraffic(f.to) || t.Missing && f.Filled
	}
	return f.serviceOnlyOn(f.from) == ""
}

func (f flight) serviceDelayEnds() time.Time { return f.SwitchedAt.Add(f.obs.Settings.ServiceDelay) }

// clientsHaveFollowed says that the new slot is full, and has had the switched Service for long enough.
func (f flight) clientsHaveFollowed() bool {
	if f.obs.Traffic == nil {
		return true
	}
	return f.hasAllTraffic(f.to) && f.to.pods.UpdatedAvailable() >= f.Plan.N && f.passed(f.serviceDelayEnds())
}

// trackService notes when the traffic was first seen on the new slot.
func (p *pass) trackService() {
	switch f := p.flight(); {
	case !f.hasAllTraffic(f.to):
		f.SwitchedAt = time.Time{}
	case f.SwitchedAt.IsZero():
		f.SwitchedAt, f.Switched, p.state.LastProgress = p.now, true, p.now
	}
}

// serviceWrites point the Service at the new slot once that has N. A Service
// that points at no pod at all is better off at once.
func (f flight) serviceWrites() []machine.Action {
	t := f.obs.Traffic
	ready := !f.steps().Pending() && f.PauseProven && !f.newPodsCrash() && f.to.pods.UpdatedAvailable() >= f.Plan.N
	noPodBehindIt := f.from.Spec == 0 && f.to.pods.Serving() > 0
	switch {
	case t == nil, t.Missing, f.to.Missing, f.hasAllTraffic(f.to), !ready && !noPodBehindIt:
		return nil
	}
	action := machine.Action{Object: t.Object, Route: &machine.Route{Slot: f.to.Name, Selector: t.Selectors[f.to.index]}}
	if f.Switched {
		action.UndoesWriter = cmp.Or(t.Writer, machine.UnknownWriter)
	}
	return []machine.Action{action}
}

func (v *view) unfitService(to *slot) *machine.Stall {
	t, from := v.obs.Traffic, v.twin(to)
	switch {
	case t == nil:
		return nil
	case t.Missing:
		return &machine.Stall{Reason: machine.ServiceUnfit, Message: "Service " + t.Name + " does not exist",
			Next: "create it, or correct its name in Handover's config. " + v.kubectl("get services") + " lists those that exist"}
	case t.Selectors[to.index] == "":
		return &machine.Stall{Reason: machine.ServiceUnfit, Message: "Service " + t.Name + " cannot be switched, since no label tells the pods of " + to.Name + " from those of " + from.Name,
			Next: "create " + to.Name + " again with a label of its own in its selector. " + v.showBothSlots() + " shows the selectors"}
	case !t.Selects[0] && !t.Selects[1] && !from.Missing:
		return &machine.Stall{Reason: machine.ServiceUnfit, Message: "Service " + t.Name + " selects the pods of neither " + from.Name + " nor " + to.Name,
			Next: "if it is the right Service, make it select the pods of " + from.Name + " with " + v.kubectl("edit service", t.Name)}
	}
	return nil
}

// serviceLeftBehind lets the new slot fill as far as it can first, so that the Service has somewhere to go.
func (f flight) serviceLeftBehind() *machine.Stall {
	service := f.serviceOnlyOn(f.from)
	filling := f.to.pods.UpdatedAvailable() < max(f.to.Spec, min(f.bounds().Grow(f.to.pods, f.from.pods), f.share()))
	if service == "" || filling && f.Standstill == nil && !f.Filled {
		return nil
	}
	return &machine.Stall{Reason: machine.ServiceOnOldSlot, Message: fmt.Sprintf("Service %s selects %s, and no Service selects %s", service, f.from.Name, f.to.Name),
		Next: "make it select the pods of both Deployments with " + f.kubectl("edit service", service)}
}
