package await

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/output/text"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// verdict says whether the wait is over, and with an error that it ended badly.
type verdict struct {
	over bool
	err  error
	// state is what is still waited for, or after a success how things stand.
	state string
	// instead is set where something else is to be waited for.
	instead func(*waiter) look
}

func failedVerdict(w status.Workload, cause string) verdict {
	return verdict{over: true, err: commands.Failed(errors.New(w.Name + " " + cause))}
}

// blocked is the verdict on a cause that someone may yet remove.
func (g Goal) blocked(w status.Workload, cause string) verdict {
	if g.ThroughStalls {
		return verdict{state: w.Name + " " + cause}
	}
	return failedVerdict(w, cause)
}

// unshipped completes the name of a workload whose idle slot has an edit that starts no handover. It is empty for others.
func unshipped(w status.Workload) string {
	if f := w.Finding(workload.FindingIdleSlotEdited); f != nil {
		return fmt.Sprintf("does not serve the template that was applied (%s): %s. Next: %s", f.Finding, f.Message, f.Cure)
	}
	return ""
}

// progress says in a line where the replicas are, and what a step, a warm-up or a queued handover waits for.
func progress(w status.Workload) string {
	line := fmt.Sprintf("%s: %s", w.Phase, text.SlotCounts(w))
	if w.Queued != "" {
		line += "; it waits for its turn, since maxConcurrent others are in flight"
	}
	if h := w.Handover; h != nil && !h.WarmUpEnds.IsZero() {
		line += "; the new pods warm up until " + text.Time(h.WarmUpEnds)
	}
	if h := w.Handover; h != nil && w.Phase == machine.Waiting && h.Step != "" {
		if line += "; " + h.Step; h.Next != "" {
			line += ". Next: " + h.Next
		}
	}
	return line
}

// AfterStall is a clause on the stall that led to a way back. It is empty if none did.
func AfterStall(cause, detail string) string {
	if cause == "" {
		return ""
	}
	return fmt.Sprintf(", after %s: %s", cause, detail)
}

// judge says whether the replicas are where the goal wants them.
func (g Goal) judge(w status.Workload) verdict {
	active, idle := w.ActiveAndIdle()
	arrived := (g.To == "" || g.To == w.Active) && (g.Image == "" || slices.Contains(active.Images, g.Image))
	moved := w.Phase == machine.Settling && w.Handover != nil && !g.Settled
	if moved {
		w.Last = &record.Ending{Outcome: w.Handover.Outcome, Cause: w.Handover.Cause, Detail: w.Handover.Detail}
	}
	// What was rolled back is still on the idle slot.
	undone := w.Last != nil && w.Last.Outcome != record.Completed && w.Last.Outcome != record.Reversed && (g.Image == "" || slices.Contains(idle.Images, g.Image))
	state := progress(w)
	switch fault := w.InvalidSettings(); {
	case w.Reviewing && w.Phase != machine.Held:
		return verdict{state: w.Rejected + " has a new template, and no ReplicaSet for it yet"}
	case w.Stall != nil && w.Stall.Reason == standalone.NoCoordinator:
		return verdict{state: w.Stall.Message}
	case w.Stall != nil:
		return g.blocked(w, fmt.Sprintf("is stalled (%s): %s. Next: %s", w.Stall.Reason, w.Stall.Message, w.Stall.Next))
	case w.Phase == machine.Held:
		return g.blocked(w, fmt.Sprintf("is on hold: %s. Next: handover continue %s -n %s", text.HoldReason(w.Hold), w.Name, w.Namespace))
	case fault != nil && w.Handover == nil:
		// The annotation at fault may be the very one that was to start the release.
		return g.blocked(w, fmt.Sprintf("can start no handover (%s): %s. Next: %s", fault.Finding, fault.Message, fault.Cure))
	case g.To == "" && g.Image == "" && unshipped(w) != "":
		return g.blocked(w, unshipped(w))
	case moved && w.Handover.Back && g.To != "" && g.To != w.Active:
		return failedVerdict(w, "is back on "+w.Active+cmp.Or(AfterStall(w.Last.Cause, w.Last.Detail), ", since the handover to "+g.To+" was turned back. "+whoDidIt(w)))
	case moved && !undone:
		return verdict{over: arrived, state: state}
	case !moved && (w.Phase != machine.Steady || w.Active == "" || w.Named != "" && w.Named != w.Active):
		return verdict{state: state}
	case arrived && (g.To != "" || g.Image != "" || !undone):
		return verdict{over: true}
	case undone:
		return failedVerdict(w, fmt.Sprintf("is back on %s (%s)%s", w.Active, w.Last.Outcome, AfterStall(w.Last.Cause, w.Last.Detail)))
	case g.Image == "" || slices.Contains(active.Images, g.Image):
		return verdict{state: fmt.Sprintf("%s; no handover to %s has started", state, g.To)}
	case slices.Contains(idle.Images, g.Image):
		return verdict{state: fmt.Sprintf("%s; %s is on the idle slot %s, and no handover to it has started", state, g.Image, idle.Name)}
	}
	return verdict{state: fmt.Sprintf("%s; no slot has the image %s", state, g.Image)}
}

// judgePods says whether the active Deployment runs its template on all its replicas.
func (g Goal) judgePods(w status.Workload, d *kube.Deployment) verdict {
	seen, _ := w.ActiveAndIdle()
	wanted, old := d.Replicas, d.Current-d.Updated
	// The status does not say which version the available pods run.
	proven := max(0, d.Available-old)
	state := fmt.Sprintf("%s has %d of %d pods updated and available", d.Name, proven, wanted)
	if old > 0 {
		state += ", and " + text.Counted(int(old), "older pod")
	}
	if d.Refusal != "" {
		state += "; new pods are refused: " + plaintext.Clip(d.Refusal)
	}
	object := fmt.Sprintf("deployment %s -n %s", d.Name, d.Namespace)
	switch {
	case d.Generation != seen.Generation:
		return verdict{state: "the coordinator has not seen the last change of " + d.Name}
	case !d.Observed:
		return verdict{state: "the Deployment controller has not seen the last change of " + d.Name}
	case wanted == 0 && g.Image != "":
		return g.blocked(w, fmt.Sprintf("runs no pod of %s, since %s has no replicas. Next: scale it up, or if it rests at zero, use `handover wait %s -n %s --to %s`",
			g.Image, d.Name, w.Name, w.Namespace, d.Name))
	case old == 0 && proven >= wanted:
		return verdict{over: true}
	case d.Paused && old > 0:
		return g.blocked(w, fmt.Sprintf("is in an update that is paused: %s. Next: run `kubectl rollout resume %s`", state, object))
	case d.Pace.Overdue:
		return g.blocked(w, fmt.Sprintf("is in an update that has passed its progress deadline: %s. Next: look at it with `kubectl describe %s`", state, object))
	}
	return verdict{state: state}
}

// reactionTime is what a coordinator that cannot be asked gets to act on the caller's edit.
const reactionTime = 5 * time.Second

// withoutCoordinator holds back a verdict that may be about the release before the caller's.
func (g Goal) withoutCoordinator(objects standalone.Workload, w status.Workload, v verdict, waited time.Duration, before string) verdict {
	_, idle := w.ActiveAndIdle()
	switch {
	case !v.over:
	case objects.Request.Text != "" && w.Hold == "":
		return verdict{state: "no coordinator has acted on the request to " + objects.Request.Text + " yet"}
	case w.Stall == nil && w.Hold == "" && g.To == "" && g.Image == "" && standalone.MayBeReleased(w):
		return verdict{state: "the idle slot " + idle.Name + " has an image that may be a release which has not begun; give --image or --to"}
	case v.err != nil && (waited < reactionTime || before != v.err.Error()):
		// The objects were not read at one moment, so a failure has to show twice.
		return verdict{state: v.err.Error()}
	}
	return v
}
