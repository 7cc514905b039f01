package handover

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// blocker is a cause that stalls a handover in flight at once.
func (f flight) blocker() *machine.Stall {
	if f.allMoved() && !f.to.Missing && f.unfitAutoscalers() == nil {
		return nil
	}
	return cmp.Or(f.obstacle(f.to, f.Plan.N), f.serviceLeftBehind())
}

// obstacle is a cause that keeps n replicas from moving to a slot at all.
func (v *view) obstacle(to *slot, n int32) *machine.Stall {
	stall := cmp.Or(v.unfitAutoscalers(), v.unfitSlot(to, n))
	for _, feature := range features {
		if stall == nil && feature.obstacle != nil {
			stall = feature.obstacle(v, to)
		}
	}
	return stall
}

func (v *view) unfitSlot(to *slot, n int32) *machine.Stall {
	switch a := v.autoscalerFor(to); {
	case to.Missing:
		return &machine.Stall{Reason: machine.SlotMissing, Message: "Deployment " + to.Name + " does not exist",
			Next: "create it again, or run `" + v.command("abort") + "`"}
	case to.Paused:
		return &machine.Stall{Reason: machine.SlotPaused, Message: "Deployment " + to.Name + " is paused, so it might start an older template",
			Next: "run `kubectl rollout resume deployment " + to.Name + v.inNamespace() + "`"}
	case a != nil && a.Max < n:
		return &machine.Stall{Reason: machine.MaximumTooLow, Message: fmt.Sprintf("HPA %s allows %d replicas on %s, and %d are needed", a.Name, a.Max, to.Name, n),
			Next: "raise its maxReplicas, or lower that of the other slot's HPA"}
	}
	return nil
}

// unfitAutoscalers finds autoscalers that are not ours to edit.
func (v *view) unfitAutoscalers() *machine.Stall {
	for _, s := range v.slots {
		var names []string
		for _, a := range v.autoscalers {
			if v.original(a).Target == s.Name {
				names = append(names, a.Name)
			}
		}
		if len(names) > 1 {
			return &machine.Stall{Reason: machine.DuplicateAutoscalers, Message: fmt.Sprintf("HPAs %s all target %s", strings.Join(names, " and "), s.Name),
				Next: "delete all but one"}
		}
	}
	if a := v.findAutoscaler(func(a *scaler) bool { return a.Controller != "" }); a != nil {
		return &machine.Stall{Reason: machine.AutoscalerOwned, Message: fmt.Sprintf("HPA %s is controlled by %s, which would undo a pause", a.Name, a.Controller),
			Next: "use an HPA that no controller owns; for KEDA, let Handover get, list, watch and patch ScaledObjects"}
	}
	if a := v.findAutoscaler(func(a *scaler) bool { return a.Pinned != "" }); a != nil {
		return &machine.Stall{Reason: machine.AutoscalerPinned, Message: fmt.Sprintf("%s %s holds %s at a fixed count, by %s", a.Kind, a.Name, a.Slot(), a.Pinned),
			Next: "remove that annotation; Handover never lifts a pause of yours"}
	}
	for _, a := range v.autoscalers {
		if pause, holds := a.ManualPause(v.now); holds && !a.InHandover() && (!v.inFlight() || !v.state.Handover.Recorded) {
			return &machine.Stall{Reason: machine.AutoscalerPinned, Message: a.Title() + ": " + pause.String(),
				Next: "wait, or run `handover resume " + a.Argument() + v.inNamespace() + "`"}
		}
	}
	if a := v.findAutoscaler(func(a *scaler) bool { return a.TooOld != "" }); a != nil {
		return &machine.Stall{Reason: machine.AutoscalerTooOld, Message: fmt.Sprintf("%s %s is run by KEDA %s, which cannot pause it", a.Kind, a.Name, a.TooOld),
			Next: "upgrade KEDA to 2.12 or later"}
	}
	return nil
}

// overlap refuses two HPAs that would both stop. An HPA keeps its claim on the pods
// that its target selects, also while it is paused or its target is empty.
func (v *view) overlap() *machine.Stall {
	for _, s := range v.slots {
		if s.SelectsTwin && len(v.autoscalers) == 2 {
			return &machine.Stall{Reason: machine.OverlappingSelectors,
				Message: fmt.Sprintf("the selector of %s also matches the pods of %s, so both of their autoscalers would stop with AmbiguousSelector", s.Name, v.twin(s).Name),
				Next:    "delete the idle slot's autoscaler, and the other will follow the replicas; or create " + s.Name + " again with a selector label of its own"}
		}
	}
	return nil
}
