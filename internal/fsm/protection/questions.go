package protection

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

// The questions of a protection. None changes anything.

// causesThatMislead are those whose pods run, and so have metrics.
var causesThatMislead = []string{"CrashLoop", "OutOfMemory", "ProbeFailing"}

func (g *pass) classify() machine.Event {
	s := g.state
	pause, paused := g.a.ManualPause(g.now)
	switch {
	case g.mustYield():
		return g.resumeEvent(g.whyYield())
	case g.holding() && g.staysReverted():
		return g.revertedStall()
	case paused && g.a.Controller == "":
		if s.Phase == machine.Paused || g.state.StalledBy(machine.PauseReverted) && g.state.Reverts.UsedUp() {
			return machine.Event{}
		}
		return machine.Event{Name: evPause, Cause: pause.String()}
	case s.Phase == machine.Protecting:
		return g.whileProtecting()
	case g.rolloutBegins() && g.a.Controller != "":
		return g.ownedStall()
	case g.rolloutBegins():
		return machine.Event{Name: evRollout, Cause: g.Target.Name + " is rolling out"}
	case s.Phase == machine.Stalled && g.protects() && !g.rolledOut():
		return machine.Event{}
	}
	return g.resumeEvent("the pause is over")
}

func (g *pass) holding() bool {
	return g.state.Phase == machine.Protecting || g.state.Phase == machine.Paused
}

func (g *pass) protects() bool {
	return (g.Protect || g.followsRestore()) && g.Target.Kind != "" && g.Target.Spec > 0
}

// followsRestore says that a restored handover has left the warm-up of its pods to this machine.
func (g *pass) followsRestore() bool {
	return g.freeze.AfterRestore && g.state.Protection != nil && g.state.Protection.Rollout
}

func (g *pass) whileProtecting() machine.Event {
	p := g.state.Protection
	switch {
	case !g.protects():
		return machine.Event{Name: evThaw, Cause: "there is nothing to protect any longer"}
	case g.warmedUp():
		return machine.Event{Name: evThaw, Cause: "all pods are past their warm-up"}
	case !p.FailingSince.IsZero() && g.passed(g.writeDeadline()) && len(g.freezeWrites()) > 0:
		return machine.StallOf(machine.Stall{Reason: machine.WriteFailed, Message: g.WriteError,
			Next: "this rollout is not protected. For the next, grant Handover the permission, or exempt this write from the admission policy that is quoted" + g.showAutoscaler()})
	case !p.LoadUnknownSince.IsZero() && g.passed(g.loadUnknownDeadline()):
		return machine.StallOf(machine.Stall{Reason: machine.LoadUnknown, Message: "the autoscaler scales again before the rollout is over, since " + g.Load.Unknown,
			Next: g.loadUnknownAdvice()})
	case p.ReadyAt.IsZero() && g.passed(g.rolloutDeadline()):
		return machine.StallOf(g.stuckStall())
	}
	return machine.Event{}
}

func (g *pass) loadUnknownAdvice() string {
	if g.Load.Blind {
		return "check that the metrics API answers, and that Handover has the permission to read it" + g.showAutoscaler()
	}
	return "for the next rollout, set " + keys.WarmUp + " well below " + keys.ProgressDeadline + g.showAutoscaler()
}

// showAutoscaler ends a next step that no command can carry out.
func (g *pass) showAutoscaler() string {
	return ". `handover explain " + g.a.Argument() + " -n " + g.Namespace + "` shows what the autoscaler does now"
}

func (g *pass) stuckStall() machine.Stall {
	t := g.Target
	stall := machine.Stall{Reason: machine.RolloutStuck, Cause: t.Trouble.Cause, Message: "the autoscaler scales again, since the rollout of " + t.Name + " is stuck",
		Next: "see why with `handover explain " + t.Kind + "/" + t.Name + " -n " + g.Namespace + "`; it is protected again when it goes on"}
	if t.Trouble.Cause != "" {
		stall.Message += fmt.Sprintf(": %s: %s", t.Trouble.Cause, t.Trouble.Message)
	}
	return stall
}

// resumeEvent lets the autoscaler scale again, and rests once it is as its user wrote it.
func (g *pass) resumeEvent(cause string) machine.Event {
	switch s := g.state; {
	case g.a.InHandover() && g.a.Freeze == "" && g.shared == nil:
		return machine.Event{Name: machine.RestEvent, Cause: cause}
	case s.Protection != nil && s.Phase != machine.Settling:
		return machine.Event{Name: evThaw, Cause: cause}
	case s.Protection != nil && len(g.freezeWrites()) > 0, s.Protection != nil && g.settling():
		return machine.Event{}
	}
	return machine.Event{Name: machine.RestEvent, Cause: "the autoscaler is as its user wrote it"}
}

// mustYield says that a restore ends the claim, or that a handover has paused the autoscaler.
func (g *pass) mustYield() bool {
	_, paused := g.a.ManualPause(g.now)
	return g.Restore || g.a.InHandover() && g.shared == nil && (!paused || g.a.Freeze != "")
}

func (g *pass) whyYield() string {
	if g.Restore {
		return "it was restored"
	}
	return "a handover has taken it over"
}

// staysReverted says that another writer keeps undoing the freeze, or that someone has taken it
// away together with its record, as `handover restore` does.
func (g *pass) staysReverted() bool {
	if !g.wasUndone() {
		return false
	}
	return g.state.Reverts.UsedUp() || g.state.Phase == machine.Protecting && g.recordAndFreezeGone()
}

// recordAndFreezeGone says that nothing of ours is left on the autoscaler.
func (g *pass) recordAndFreezeGone() bool {
	return g.a.Freeze == "" && g.shared == nil && !g.a.Altered(g.last)
}

func (g *pass) revertedStall() machine.Event {
	writer := cmp.Or(g.a.Writer, machine.UnknownWriter)
	if !g.state.Reverts.UsedUp() {
		return machine.StallOf(machine.Stall{Reason: machine.PauseReverted, Message: g.a.Title() + " was restored or replaced in mid-rollout, so it scales again",
			Next: "nothing needs mending, and the next rollout is protected again" + g.showAutoscaler()})
	}
	return machine.StallOf(machine.Stall{Reason: machine.PauseReverted, Message: fmt.Sprintf("%s keeps undoing Handover's changes to %s", writer, g.a.Title()),
		Next: "make it ignore " + autoscaler.FieldsToIgnore(g.a.Kind, autoscaler.ByProtection) + g.showAutoscaler()})
}

func (g *pass) ownedStall() machine.Event {
	return machine.BlockedBy(machine.Stall{Reason: machine.AutoscalerOwned, Message: fmt.Sprintf("%s is controlled by %s, which would undo a pause", g.a.Title(), g.a.Controller),
		Next: g.a.OwnedAdvice() + g.showAutoscaler()})
}

func (g *pass) rolledOut() bool {
	t := g.Target
	return t.Observed && !t.Replacing && t.Ready >= t.Spec
}

func (g *pass) rolloutBegins() bool {
	switch s := g.state; {
	case !g.protects():
		return false
	case s.Protection != nil && s.Protection.Rollout:
		// After a takeover or a pause by hand, when its pods may still be warming up.
		return true
	case s.Stall != nil && !s.Stall.Blocked:
		return g.newRelease() || g.progressed && g.state.StalledBy(machine.RolloutStuck)
	}
	return g.rolloutShows()
}

// stillTroubled says that higher counts are no progress. A healthy rollout, too, always has a pod
// that it waits for, but not the one that it stalled on.
func (g *pass) stillTroubled() bool {
	trouble, stall := g.Target.Trouble, g.state.Stall
	stalledOnIt := stall != nil && trouble.Cause != "" && !trouble.Since.After(stall.Since)
	return trouble.Hard || stalledOnIt
}

func (g *pass) newRelease() bool { return g.newTemplate && !g.Target.Waiting || g.replaced }

func (g *pass) rolloutShows() bool { return g.protects() && (g.newRelease() || g.Target.Replacing) }

func (g *pass) warmedUp() bool {
	readyAt := g.state.Protection.ReadyAt
	// Its user has asked for the autoscaler back, so there is no waiting on pods that are calm, or cannot be measured.
	calm := g.followsRestore() && (g.Load.Blind || g.Load.Warm && !g.Load.At.Before(readyAt))
	return !readyAt.IsZero() && (calm || g.passed(g.warmUpEnds()))
}

func (g *pass) writeDeadline() time.Time {
	return g.state.Protection.FailingSince.Add(machine.DenialPatience)
}

func (g *pass) warmUpEnds() time.Time { return g.state.Protection.ReadyAt.Add(g.Settings.WarmUp) }

// loadUnknownDeadline allows for the warm-up, in which no pod may be warm.
func (g *pass) loadUnknownDeadline() time.Time {
	return g.state.Protection.LoadUnknownSince.Add(max(g.Settings.ProgressDeadline, g.Settings.WarmUp+time.Second))
}

// rolloutDeadline comes sooner for a hard cause, unless the failing pods would mislead the autoscaler.
func (g *pass) rolloutDeadline() time.Time {
	last, trouble := g.state.LastProgress, g.Target.Trouble
	deadline := last.Add(g.Settings.ProgressDeadline)
	if !trouble.Hard || g.Settings.Patience == 0 || slices.Contains(causesThatMislead, trouble.Cause) {
		return deadline
	}
	// New pods that did come may still be warming up.
	sooner := slices.MaxFunc([]time.Time{last.Add(g.Settings.Patience), trouble.Since.Add(g.Settings.Patience)}, time.Time.Compare)
	if g.Target.surelyReady() > 0 {
		sooner = slices.MaxFunc([]time.Time{sooner, last.Add(g.Settings.WarmUp)}, time.Time.Compare)
	}
	return slices.MinFunc([]time.Time{deadline, sooner}, time.Time.Compare)
}

func (g *pass) freezeAlarms() []time.Time {
	pause, _ := g.a.ManualPause(g.now)
	alarms := []time.Time{pause.Until, g.state.Reverts.ForgottenAt()}
	switch {
	case g.state.Phase == machine.Protecting:
		return append(alarms, g.warmUpEnds(), g.loadUnknownDeadline(), g.rolloutDeadline(), g.writeDeadline(), g.applyEnds())
	case g.state.Protection != nil:
		return append(alarms, g.settleEnds())
	}
	return alarms
}

// HeldUntil is when the phase at hand ends if nothing else happens. It is zero where that is not known.
func HeldUntil(state machine.State, obs Observation) time.Time {
	if state.Protection == nil || obs.Autoscaler == nil {
		return time.Time{}
	}
	switch g := (pass{Observation: obs, a: *obs.Autoscaler, state: state}); {
	case state.Phase == machine.Settling:
		return g.settleEnds()
	case state.Phase != machine.Protecting:
		return time.Time{}
	case state.Protection.ReadyAt.IsZero():
		return g.rolloutDeadline()
	default:
		return g.warmUpEnds()
	}
}
