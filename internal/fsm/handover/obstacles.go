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
		return &machine.Stall{Reason: machine.SlotMissing, Message: "Deployment " + to.Name + ", which is to get the replicas, does not exist", Next: v.missingAdvice(to)}
	case to.Paused:
		return &machine.Stall{Reason: machine.SlotPaused, Message: "Deployment " + to.Name + " is paused, so it might start pods from an older template",
			Next: "run " + v.kubectl("rollout resume deployment", to.Name)}
	case a != nil && a.Max < n:
		field := "maxReplicas"
		if a.Kind == machine.KindScaledObject {
			field = "maxReplicaCount"
		}
		return &machine.Stall{Reason: machine.MaximumTooLow, Message: fmt.Sprintf("%s allows %d replicas on %s, and %d are needed", a.Title(), a.Max, to.Name, n),
			Next: "raise its maximum with " + v.kubectl("patch", a.Argument(), fmt.Sprintf(`--type merge -p '{"spec":{%q:%d}}'`, field, n)) + ", and in its manifest"}
	}
	return nil
}

// missingAdvice offers `abort` only where that has an effect.
func (v *view) missingAdvice(to *slot) string {
	if v.operatorScales() || v.inFlight() && goesBack(v.state.Handover.Plan) {
		return "have " + to.Name + " created again, and the handover goes on. " + v.showBothSlots() + " shows when it exists"
	}
	return "call the handover off with " + v.command("abort") + ", unless " + to.Name + " is about to be created again"
}

// unfitAutoscalers finds autoscalers that are not ours to edit.
func (v *view) unfitAutoscalers() *machine.Stall {
	for _, s := range v.slots {
		var names, arguments []string
		for _, a := range v.autoscalers {
			if v.original(a).Target == s.Name {
				names, arguments = append(names, a.Name), append(arguments, a.Argument())
			}
		}
		if len(names) > 1 {
			return &machine.Stall{Reason: machine.DuplicateAutoscalers, Message: fmt.Sprintf("HPAs %s all target %s", strings.Join(names, " and "), s.Name),
				Next: "compare them with " + v.kubectl("get", strings.Join(arguments, " ")) + ", and delete all but one"}
		}
	}
	if a := v.findAutoscaler(func(a *scaler) bool { return a.Controller != "" }); a != nil {
		return &machine.Stall{Reason: machine.AutoscalerOwned, Message: fmt.Sprintf("HPA %s is controlled by %s, which would undo a pause", a.Name, a.Controller),
			Next: a.OwnedAdvice() + ". " + v.kubectl("describe", a.Argument()) + " shows the HPA"}
	}
	if a := v.findAutoscaler(func(a *scaler) bool { return a.Pinned != "" }); a != nil {
		return &machine.Stall{Reason: machine.AutoscalerPinned, Message: fmt.Sprintf("%s %s holds %s at a fixed count, by the annotation %s", a.Kind, a.Name, a.Slot(), a.Pinned),
			Next: "if that pause is no longer needed, end it with " + v.kubectl("annotate", a.Argument(), a.Pinned+"-")}
	}
	for _, a := range v.autoscalers {
		if pause, holds := a.ManualPause(v.now); holds && !a.InHandover() && (!v.inFlight() || !v.state.Handover.Recorded) {
			return &machine.Stall{Reason: machine.AutoscalerPinned, Message: a.Title() + ": " + pause.String(),
				Next: "the handover starts when that pause ends. To end it now, run " + v.pastable("handover resume", a.Argument())}
		}
	}
	if a := v.findAutoscaler(func(a *scaler) bool { return a.TooOld != "" }); a != nil {
		return &machine.Stall{Reason: machine.AutoscalerTooOld, Message: fmt.Sprintf("%s %s is run by KEDA %s, which cannot pause it", a.Kind, a.Name, a.TooOld),
			Next: "upgrade KEDA to 2.12 or later. `kubectl get deployment -A --field-selector metadata.name=keda-operator -o wide` finds it"}
	}
	return nil
}

// overlap refuses two HPAs that would both stop. An HPA still counts as the owner of the pods
// that its target selects, also while it is paused or its target is empty.
func (v *view) overlap(to *slot) *machine.Stall {
	spare := v.autoscalerFor(to)
	for _, s := range v.slots {
		if s.SelectsTwin && len(v.autoscalers) == 2 && spare != nil {
			return &machine.Stall{Reason: machine.OverlappingSelectors,
				Message: fmt.Sprintf("the selector of %s also matches the pods of %s, so both of their autoscalers would stop with AmbiguousSelector", s.Name, v.twin(s).Name),
				Next:    "delete one of the two with " + v.kubectl("delete", spare.Argument()) + ", and from your manifests. The other then follows the replicas"}
		}
	}
	return nil
}
