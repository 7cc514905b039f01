package handover

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

const hpaPeriod = 15 * time.Second

// stallIfStuck comes after the plan, since the writes show a fight or a refusal. A stall is then planned anew.
func (p *pass) stallIfStuck() {
	if !p.inFlight() {
		return
	}
	if ev := p.flight().diagnose(p.out.Actions); ev.Name != "" {
		p.take(ev)
		p.out.Actions = nil
		p.planWrites()
		p.stopRepeatingWrites()
	}
}

// diagnose names what stops a handover that is trying to go ahead with these writes.
func (f flight) diagnose(writes []machine.Action) machine.Event {
	if f.state.Phase == machine.Held || f.stalledByReverts() {
		return machine.Event{}
	}
	if stall := f.revertStallFor(writes); stall != nil {
		return machine.StallOf(*stall)
	}
	if f.Standstill != nil {
		return machine.Event{}
	}
	if blocker := f.blocker(); blocker != nil {
		return machine.BlockedBy(*blocker)
	}
	if denial := f.denialOf(writes); denial != "" && f.passed(f.denialDeadline()) {
		return machine.StallOf(f.writeStall(denial))
	}
	if f.failsLate() {
		return machine.StallOf(f.lateStall())
	}
	pending := len(writes)+len(f.rejectionWrites()) > 0
	onlyWaits := (f.state.Phase == machine.Settling || f.state.Phase == machine.Waiting) && !pending
	switch {
	case onlyWaits, !f.passed(f.deadline()):
		return machine.Event{}
	case pending && f.obs.WriteError != "":
		return machine.StallOf(f.writeStall(f.obs.WriteError))
	case f.obs.ReadError != "":
		return machine.StallOf(f.readStall())
	case pending:
		// The deadline passed while nobody was acting.
		return machine.Event{}
	case f.PauseProven:
		return machine.StallOf(f.podsStall())
	case !f.SeenAt.IsZero():
		// The pause is confirmed, and its grace is longer than the deadline.
		return machine.Event{}
	}
	return machine.StallOf(f.pauseStall())
}

// patience is how long the handover may stand still.
func (f flight) patience() time.Duration {
	patience := f.obs.Settings.ProgressDeadline
	if !f.SwitchedAt.IsZero() && f.from.Spec > 0 {
		patience += f.obs.Settings.ServiceDelay
	}
	if !f.warmUpEnds().IsZero() {
		patience += f.obs.Settings.WarmUp
	}
	if f.from.Terminating > 0 {
		patience = max(patience, f.obs.Settings.DrainDeadline)
	}
	return patience
}

// deadline comes sooner for new pods that no waiting will cure.
func (f flight) deadline() time.Time {
	deadline, trouble, patience := f.state.LastProgress.Add(f.patience()), f.to.Trouble, f.obs.Settings.Patience
	if f.newPodsCrash() && trouble.Since.After(f.Crashes.Since) {
		trouble.Since = f.Crashes.Since
	}
	if filling := f.PauseProven && !f.Filled && (!f.to.complete() || f.newPodsCrash()); !filling || !trouble.Hard || patience == 0 {
		return deadline
	}
	since := slices.MaxFunc([]time.Time{f.state.LastProgress, trouble.Since}, time.Time.Compare)
	return slices.MinFunc([]time.Time{deadline, since.Add(patience)}, time.Time.Compare)
}

func (f flight) denialDeadline() time.Time {
	if !slices.ContainsFunc(f.autoscalers, func(a *scaler) bool { return a.Denial != "" }) {
		return time.Time{}
	}
	return f.state.LastProgress.Add(min(f.patience(), machine.DenialPatience))
}

// denialOf is why an autoscaler refuses its write among these.
func (v *view) denialOf(writes []machine.Action) string {
	for _, a := range v.autoscalers {
		if a.Denial != "" && slices.ContainsFunc(writes, func(action machine.Action) bool {
			return action.WritesAutoscaler() && action.Object.UID == a.UID
		}) {
			return a.Denial
		}
	}
	return ""
}

func (f flight) writeStall(refusal string) machine.Stall {
	return machine.Stall{Reason: machine.WriteFailed, Message: refusal, Next: "grant Handover the permission, or exempt this write from the admission policy that is quoted" + f.thenRetry()}
}

func (f flight) readStall() machine.Stall {
	return machine.Stall{Reason: machine.ReadFailed, Message: f.obs.ReadError, Next: "check that the API server answers, and that Handover has the permission to read this" + f.thenRetry()}
}

func (f flight) pauseStall() machine.Stall {
	const unconfirmed = "Handover paused the HPA and moves no replicas until kube-controller-manager has seen that, which it has not"
	switch keda := f.findAutoscaler(func(a *scaler) bool { return a.Kind == machine.KindScaledObject && !a.SawPause }); {
	case keda != nil:
		return machine.Stall{Reason: machine.PauseUnconfirmed, Message: "Handover paused " + keda.Title() + ", but KEDA has not reported the pause and deleted its HPA",
			Next: "check that the KEDA operator runs, watches this namespace, and is 2.12 or later" + f.thenRetry()}
	case f.patience() < 2*hpaPeriod:
		return machine.Stall{Reason: machine.PauseUnconfirmed, Message: fmt.Sprintf("%s within the deadline of %s: by default it looks at an HPA only every %s", unconfirmed, f.patience(), hpaPeriod),
			Next: fmt.Sprintf("raise %s to %s or more%s", keys.ProgressDeadline, 2*hpaPeriod, f.thenRetry())}
	}
	return machine.Stall{Reason: machine.PauseUnconfirmed, Message: unconfirmed, Next: "check that kube-controller-manager runs and is not behind on its HPAs" + f.thenRetry()}
}

func (f flight) podsStall() machine.Stall {
	from, to := f.from, f.to
	newSlotDone := to.complete() && !f.newPodsCrash() || f.allMoved()
	switch {
	case to.Refusal != "" && !to.complete():
		return machine.Stall{Reason: machine.PodsRefused, Cause: to.Trouble.Cause, Message: fmt.Sprintf("pods of %s are refused: %s", to.Name, to.Refusal),
			Next: f.refusedAdvice()}
	case newSlotDone && from.Terminating > 0:
		return f.terminatingStall(from)
	case newSlotDone && to.Terminating > 0:
		return f.terminatingStall(to)
	case newSlotDone:
		return f.stallOn(from, machine.PodsNotReady, fmt.Sprintf("%s has %d of %d pods available and cannot be scaled down safely", from.Name, from.Available, from.Spec), f.notReadyAdvice(from))
	}
	return f.stallOn(to, machine.PodsNotReady, fmt.Sprintf("%s has %d of %d pods available", to.Name, to.pods.UpdatedAvailable(), to.Spec), f.notReadyAdvice(to))
}

func (f flight) refusedAdvice() string {
	if !strings.Contains(f.to.Refusal, "quota") {
		return "correct what the API server objects to. " + f.kubectl("get deployment", f.to.Name, "-o yaml") + " shows the pod template and the whole refusal"
	}
	return "raise the quota that " + f.kubectl("describe resourcequota") + " shows. If it cannot be raised, set " + keys.MaxUnavailable + " so that old pods go first"
}

func (f flight) notReadyAdvice(s *slot) string {
	advice := "find out why with " + f.showPods(s) + "; the handover goes on when the pods are ready"
	if s == f.to && s.Trouble.Cause == "Unschedulable" && f.bounds().MinAvailable == f.Plan.N {
		advice += ". If the old pods take up the nodes, set " + keys.MaxUnavailable + "=1 so that one of them goes first"
	}
	return advice
}

// refreshStall keeps a stall about pods true as they come and go, so that its command names one that exists.
func (p *pass) refreshStall() {
	if !p.inFlight() || p.flight().failsLate() || !p.stalledBy(machine.PodsNotReady, machine.PodsRefused, machine.PodsTerminating) {
		return
	}
	if now := p.flight().podsStall(); p.stalledBy(now.Reason) {
		p.state.Stall.Message, p.state.Stall.Next = now.Message, now.Next
	}
}

func (f flight) terminatingStall(s *slot) machine.Stall {
	return f.stallOn(s, machine.PodsTerminating, fmt.Sprintf("%s is scaled to %d, but %d of its pods are still terminating", s.Name, s.Spec, s.Terminating),
		"check their finalizers and nodes with "+f.showPods(s)+"; the handover goes on when they end")
}

// stallOn adds what is known of a slot's trouble.
func (f flight) stallOn(s *slot, reason machine.Reason, message, next string) machine.Stall {
	if t := s.Trouble; t.Cause != "" {
		message = fmt.Sprintf("%s: %s: %s", message, t.Cause, strings.TrimSuffix(t.Message, "."))
	}
	return machine.Stall{Reason: reason, Cause: s.Trouble.Cause, Message: message, Next: next}
}
