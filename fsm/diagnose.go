package fsm

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// denialPatience lets a right that was just granted reach every API server.
	denialPatience = 10 * time.Second
	hpaPeriod      = 15 * time.Second
)

// diagnose names what stops a handover that is trying to go ahead. It reads the
// actions of this pass.
func (p *pass) diagnose() *Stall {
	s, h := &p.state, p.state.Handover
	if s.Phase == Held || p.fighting() {
		return nil
	}
	if stall := p.fight(); stall != nil {
		return stall
	}
	if h.Park != nil {
		return nil
	}
	if blocker := p.blocker(); blocker != nil {
		return blocker
	}
	to, from := p.pair(h.Plan.To)
	deadline := p.obs.Settings.ProgressDeadline
	if !h.SwitchedAt.IsZero() && from.Spec > 0 {
		deadline += p.obs.Settings.ServiceDelay
	}
	if from.Terminating > 0 {
		deadline = max(deadline, p.obs.Settings.DrainDeadline)
	}
	pending := len(p.out.Actions)+len(p.rejectionWrites()) > 0
	if denial := p.denial(); denial != "" && p.passed(s.LastProgress.Add(min(deadline, denialPatience))) {
		return &Stall{Reason: WriteFailed, Message: denial,
			Next: "grant the right, or exempt this autoscaler from the policy that is quoted; then run `" + p.command("continue") + "`"}
	}
	if (s.Phase == Settling || s.Phase == Waiting) && !pending || !p.passed(s.LastProgress.Add(deadline)) {
		return nil
	}
	switch {
	case pending && p.obs.WriteError != "":
		return &Stall{Reason: WriteFailed, Message: p.obs.WriteError,
			Next: "check Handover's permissions and any admission policy; it keeps trying"}
	case p.obs.ReadError != "":
		return &Stall{Reason: ReadFailed, Message: p.obs.ReadError, Next: "check Handover's permissions and the API server; it keeps trying"}
	case pending:
		// The deadline passed while nobody was acting.
		return nil
	case !h.Quiet && !h.SeenAt.IsZero():
		// The pause is confirmed, and its grace is longer than the deadline.
		return nil
	case !h.Quiet && slices.ContainsFunc(p.obs.Autoscalers, func(a Autoscaler) bool { return a.Kind == KindScaledObject && !a.SawTarget }):
		return &Stall{Reason: PauseUnconfirmed, Message: "KEDA has not reported the pause and deleted its HPA",
			Next: "check that the KEDA operator runs, watches this namespace, and is 2.12 or later"}
	case !h.Quiet && deadline < 2*hpaPeriod:
		return &Stall{Reason: PauseUnconfirmed, Message: fmt.Sprintf("the HPA controller has not shown that it saw the pause within the deadline of %s", deadline),
			Next: fmt.Sprintf("raise handover.dev/progress-deadline: kube-controller-manager looks at an HPA only every %s by default", hpaPeriod)}
	case !h.Quiet:
		return &Stall{Reason: PauseUnconfirmed, Message: "the HPA controller has not shown that it saw the pause",
			Next: "check that kube-controller-manager runs and is not behind on its HPAs"}
	case to.Refusal != "" && to.proven() < to.Spec:
		return &Stall{Reason: PodsRefused, Message: fmt.Sprintf("pods of %s are refused: %s", to.Name, to.Refusal),
			Next: "make room for them, or set handover.dev/max-unavailable to move without surge"}
	case from.Terminating+to.Terminating > 0 && (to.proven() >= to.Spec || from.Spec == 0 && h.Filled):
		return p.stuckTerminating(to, from)
	case to.proven() >= to.Spec || from.Spec == 0 && h.Filled:
		return &Stall{Reason: PodsNotReady, Message: fmt.Sprintf("%s has %d of %d pods available and cannot shrink", from.Name, from.Available, from.Spec),
			Next: "look at it with `kubectl describe deployment " + from.Name + p.inNamespace() + "`"}
	}
	return &Stall{Reason: PodsNotReady, Message: fmt.Sprintf("%s has %d of %d pods available after %s", to.Name, to.proven(), to.Spec, deadline),
		Next: "look at them with `kubectl describe deployment " + to.Name + p.inNamespace() + "`; the handover goes on when they are ready"}
}

// denial is why an autoscaler refuses the write that this pass has for it.
func (p *pass) denial() string {
	for _, a := range p.obs.Autoscalers {
		if a.Denial != "" && slices.ContainsFunc(p.out.Actions, func(action Action) bool { return action.Aim != nil && action.Object.UID == a.UID }) {
			return a.Denial
		}
	}
	return ""
}

// overlap refuses two HPAs that would both stop. An HPA keeps its claim on the pods
// that its target selects, also while it is paused or its target is empty.
func (p *pass) overlap() *Stall {
	for _, slot := range p.obs.Slots {
		if _, twin := p.pair(slot.Name); slot.SelectsTwin && len(p.obs.Autoscalers) == 2 {
			return &Stall{Reason: OverlappingSelectors,
				Message: fmt.Sprintf("the selector of %s also matches the pods of %s, so both of their autoscalers would stop with AmbiguousSelector", slot.Name, twin.Name),
				Next:    "delete the idle slot's autoscaler, and the other will follow the replicas; or create " + slot.Name + " again with a selector label of its own"}
		}
	}
	return nil
}

func (p *pass) stuckTerminating(to, from Slot) *Stall {
	slot := from
	if from.Terminating == 0 {
		slot = to
	}
	return &Stall{Reason: PodsTerminating, Message: fmt.Sprintf("%s is at %d, but %d of its pods are still terminating", slot.Name, slot.Spec, slot.Terminating),
		Next: "check their finalizers and nodes, or raise handover.dev/progress-deadline; the handover goes on when they end"}
}

// blocker is a cause that stalls a handover in flight at once.
func (p *pass) blocker() *Stall {
	h := p.state.Handover
	to, from := p.pair(h.Plan.To)
	if h.Filled && from.Spec == 0 && !to.Missing && p.unfitAutoscalers() == nil {
		return nil
	}
	stall := p.obstacle(to, h.Plan.N)
	// The new slot fills as far as it can first, so that the Service has
	// somewhere to go.
	full := to.proven() >= max(to.Spec, min(p.obs.Settings.limits(h.Plan.N).grown(to, from), p.share()))
	if service := p.unserved(to, from); stall == nil && service != "" && (full || h.Park != nil || h.Filled) {
		stall = &Stall{Reason: ServiceOnOldSlot, Message: fmt.Sprintf("Service %s selects %s, and no Service selects %s", service, from.Name, to.Name),
			Next: "change its selector to match the pods of both slots"}
	}
	if stall != nil {
		stall.Blocked = true
	}
	return stall
}

// obstacle is a cause that keeps n replicas from moving to a slot at all.
func (p *pass) obstacle(to Slot, n int32) *Stall {
	if stall := p.unfitAutoscalers(); stall != nil {
		return stall
	}
	switch a := p.autoscalerFor(to.Name); {
	case to.Missing:
		return &Stall{Reason: SlotMissing, Message: "Deployment " + to.Name + " does not exist",
			Next: "create it again, or run `" + p.command("abort") + "`"}
	case to.Paused:
		return &Stall{Reason: SlotPaused, Message: "Deployment " + to.Name + " is paused, so it might start an older template",
			Next: "run `kubectl rollout resume deployment " + to.Name + p.inNamespace() + "`"}
	case a != nil && a.Max < n:
		return &Stall{Reason: MaximumTooLow, Message: fmt.Sprintf("HPA %s allows %d replicas on %s, and %d are needed", a.Name, a.Max, to.Name, n),
			Next: "raise its maxReplicas, or lower that of the other slot's HPA"}
	}
	return p.trafficObstacle(to)
}

// unfitAutoscalers finds HPAs that are not ours to edit.
func (p *pass) unfitAutoscalers() *Stall {
	for _, slot := range p.obs.Slots {
		var names []string
		for _, a := range p.obs.Autoscalers {
			if p.original(a).Target == slot.Name {
				names = append(names, a.Name)
			}
		}
		if len(names) > 1 {
			return &Stall{Reason: DuplicateAutoscalers, Message: fmt.Sprintf("HPAs %s all target %s", strings.Join(names, " and "), slot.Name),
				Next: "delete all but one"}
		}
	}
	if i := slices.IndexFunc(p.obs.Autoscalers, func(a Autoscaler) bool { return a.Controller != "" }); i >= 0 {
		a := p.obs.Autoscalers[i]
		return &Stall{Reason: AutoscalerOwned, Message: fmt.Sprintf("HPA %s is controlled by %s, which would undo a pause", a.Name, a.Controller),
			Next: "use an HPA that no controller owns; for KEDA, let Handover get, list, watch and patch ScaledObjects"}
	}
	if i := slices.IndexFunc(p.obs.Autoscalers, func(a Autoscaler) bool { return a.Pinned != "" }); i >= 0 {
		a := p.obs.Autoscalers[i]
		return &Stall{Reason: AutoscalerPinned, Message: fmt.Sprintf("%s %s holds %s at a fixed count, by %s", a.Kind, a.Name, a.slot(), a.Pinned),
			Next: "remove that annotation; Handover never lifts a pause of yours"}
	}
	if i := slices.IndexFunc(p.obs.Autoscalers, func(a Autoscaler) bool { return a.TooOld != "" }); i >= 0 {
		a := p.obs.Autoscalers[i]
		return &Stall{Reason: AutoscalerTooOld, Message: fmt.Sprintf("%s %s is run by KEDA %s, which cannot pause it", a.Kind, a.Name, a.TooOld),
			Next: "upgrade KEDA to 2.12 or later"}
	}
	return nil
}
