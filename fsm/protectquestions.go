package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/fsm/internal/undo"
)

// The questions of a protection. None changes anything.

// causesThatMislead are those whose pods run, and so have metrics.
var causesThatMislead = []string{"CrashLoop", "OutOfMemory", "ProbeFailing"}

func (g *guardian) classify() event {
	s := g.state
	pause, paused := g.a.ManualPause(g.now)
	switch {
	case g.mustYield():
		return g.letGo(cmp.Or(g.whyYield(), "it was restored"))
	case g.holding() && g.undoneForGood():
		return g.gaveWay()
	case paused && g.a.Controller == "":
		if s.Phase == Paused || g.stalledBy(PauseReverted) && g.outOfAnswers() {
			return event{}
		}
		return event{name: evPause, cause: pause.String()}
	case s.Phase == Protecting:
		return g.whileProtecting()
	case g.rolloutBegins() && g.a.Controller != "":
		return g.ownedStall()
	case g.rolloutBegins():
		return event{name: evRollout, cause: g.Target.Name + " is rolling out"}
	case s.Phase == Stalled && g.protects() && !g.rolledOut():
		return event{}
	}
	return g.letGo("the pause is over")
}

func (g *guardian) holding() bool { return g.state.Phase == Protecting || g.state.Phase == Paused }

func (g *guardian) protects() bool { return g.Protect && g.Target.Kind != "" && g.Target.Spec > 0 }

func (g *guardian) whileProtecting() event {
	p := g.state.Protection
	switch {
	case !g.protects():
		return event{name: evThaw, cause: "there is nothing to protect any longer"}
	case g.warmedUp():
		return event{name: evThaw, cause: "all pods are past their warm-up"}
	case !p.FailingSince.IsZero() && g.passed(g.writeDeadline()) && len(g.freezeWrites()) > 0:
		return stalled(Stall{Reason: WriteFailed, Message: g.WriteError, Next: "check Handover's permissions and any admission policy; this rollout is not protected"})
	case !p.BlindSince.IsZero() && g.passed(g.blindDeadline()):
		return stalled(Stall{Reason: LoadUnknown, Message: "the autoscaler was given back in mid-rollout, since " + g.Load.Unknown,
			Next: "shorten handover.dev/warm-up, raise handover.dev/progress-deadline, or let Handover read the metrics"})
	case p.ReadyAt.IsZero() && g.passed(g.rolloutDeadline()):
		return stalled(g.stuckStall())
	}
	return event{}
}

func (g *guardian) stuckStall() Stall {
	t := g.Target
	stall := Stall{Reason: RolloutStuck, Cause: t.Trouble.Cause, Message: "the autoscaler was given back, since the rollout of " + t.Name + " is stuck",
		Next: "see why with `handover explain " + t.Kind + "/" + t.Name + g.inNamespace() + "`; it is protected again when it goes on"}
	if t.Trouble.Cause != "" {
		stall.Message += fmt.Sprintf(": %s: %s", t.Trouble.Cause, t.Trouble.Message)
	}
	return stall
}

// letGo thaws the autoscaler, and rests once it is as its user wrote it.
func (g *guardian) letGo(cause string) event {
	switch s := g.state; {
	case s.Protection != nil && s.Phase != Settling:
		return event{name: evThaw, cause: cause}
	case s.Protection != nil && len(g.freezeWrites()) > 0, s.Protection != nil && g.settling():
		return event{}
	}
	return event{name: evRest, cause: "the autoscaler is as its user wrote it"}
}

// mustYield lets a handover have the autoscaler. One that is not yet begun waits for a pause by hand.
func (g *guardian) mustYield() bool {
	_, paused := g.a.ManualPause(g.now)
	return g.Restore || g.a.marked() || g.HandoverDue && !paused
}

func (g *guardian) whyYield() string {
	if g.Restore {
		return ""
	}
	return "a handover needs it"
}

// undoneForGood says that another writer keeps undoing the freeze, or that someone has taken it
// away together with its record, as `handover restore` does.
func (g *guardian) undoneForGood() bool {
	if last, known := g.lastUndo(g.a); !known || !g.wasUndone(last) {
		return false
	}
	return g.outOfAnswers() || g.state.Phase == Protecting && g.takenAway()
}

// takenAway says that nothing of ours is left on the autoscaler.
func (g *guardian) takenAway() bool { return g.a.Freeze == "" && !g.altered(g.a) }

func (g *guardian) gaveWay() event {
	writer := cmp.Or(g.a.Writer, unknownWriter)
	if !g.outOfAnswers() {
		return stalled(Stall{Reason: PauseReverted, Message: g.a.title() + " was restored or replaced in mid-rollout, so it scales again", Next: "nothing; the next rollout is protected again"})
	}
	fields := "/spec/behavior and /spec/minReplicas"
	if g.a.Kind == KindScaledObject {
		fields = "/spec/advanced/horizontalPodAutoscalerConfig/behavior and /spec/minReplicaCount"
	}
	return stalled(Stall{Reason: PauseReverted, Message: fmt.Sprintf("%s keeps undoing Handover's changes to %s", writer, g.a.title()), Next: "have it ignore " + fields})
}

func (g *guardian) ownedStall() event {
	return blocked(Stall{Reason: AutoscalerOwned, Message: fmt.Sprintf("%s is controlled by %s, which would undo a freeze", g.a.title(), g.a.Controller),
		Next: "use an HPA that no controller owns; for KEDA, let Handover get, list, watch and patch ScaledObjects"})
}

func (g *guardian) rolledOut() bool {
	t := g.Target
	return t.Observed && !t.Replacing && t.Ready >= t.Spec
}

func (g *guardian) rolloutBegins() bool {
	switch s := g.state; {
	case !g.protects():
		return false
	case s.Protection != nil && s.Protection.Rollout:
		// After a takeover or a pause by hand, when its pods may still be warming up.
		return true
	case s.Stall != nil && !s.Stall.Blocked:
		return g.newRelease() || g.progressed && g.stalledBy(RolloutStuck)
	}
	return g.rolloutShows()
}

// stillTroubled says that higher counts are no progress. A healthy rollout, too, always has a pod
// that it waits for, but not the one that it stalled on.
func (g *guardian) stillTroubled() bool {
	trouble, stall := g.Target.Trouble, g.state.Stall
	stalledOnIt := stall != nil && trouble.Cause != "" && !trouble.Since.After(stall.Since)
	return trouble.Hard || stalledOnIt
}

func (g *guardian) newRelease() bool { return g.newTemplate && !g.Target.Waiting || g.replaced }

func (g *guardian) rolloutShows() bool { return g.protects() && (g.newRelease() || g.Target.Replacing) }

func (g *guardian) warmedUp() bool {
	return !g.state.Protection.ReadyAt.IsZero() && g.passed(g.warmUpEnds())
}

func (g *guardian) writeDeadline() time.Time {
	return g.state.Protection.FailingSince.Add(denialPatience)
}

func (g *guardian) warmUpEnds() time.Time { return g.state.Protection.ReadyAt.Add(g.Settings.WarmUp) }

// blindDeadline allows for the warm-up, in which no pod may be warm.
func (g *guardian) blindDeadline() time.Time {
	return g.state.Protection.BlindSince.Add(max(g.Settings.ProgressDeadline, g.Settings.WarmUp+time.Second))
}

// rolloutDeadline comes sooner for a hard cause, unless the failing pods would mislead the autoscaler.
func (g *guardian) rolloutDeadline() time.Time {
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

func (g *guardian) frozenByUs() Directions {
	u, _ := g.lastUndo(g.a)
	return disabledByUs(g.a, u)
}

func (g *guardian) settleEnds() time.Time {
	return g.state.Protection.ThawedAt.Add(*cmp.Or(g.Settings.Settle, &g.a.Window))
}

// settling says that the autoscaler is live, and still needs its floor, or a behavior that keeps it from
// jumping to what it wanted while it was frozen.
func (g *guardian) settling() bool {
	u, _ := g.lastUndo(g.a)
	// A behavior that someone has removed is not put back.
	needed := u.AddedBehavior && g.a.ScaleDown != "" || g.floorLeft() > 0
	stripped := g.freezeErr != nil && g.outOfAnswers()
	return needed && !stripped && !g.mustYield() && !g.passed(g.settleEnds())
}

// floorLeft is the floor as far as it stands. One that was refused or undone must not hold up the thaw.
func (g *guardian) floorLeft() int32 {
	if u, _ := g.lastUndo(g.a); u.Floor == g.a.Min && !g.stalledBy(PauseReverted) {
		return min(u.Floor, g.state.Protection.Floor)
	}
	return 0
}

func (g *guardian) placement() placement {
	p := g.state.Protection
	want := placement{slot: g.a.Target}
	switch pause, _ := g.a.ManualPause(g.now); {
	case g.state.Phase == Protecting:
		want.frozen, want.floor = bothWays, p.Floor
	case g.state.Phase == Paused:
		want.frozen = pause.directions()
	case g.settling():
		want.forgetting, want.floor = true, g.floorLeft()
	}
	// KEDA takes a target to zero by itself, whatever its HPA may do.
	if g.a.Kind == KindScaledObject && want.frozen.Down && (g.Target.Spec > 0 || g.Target.Kind == "") {
		want.floor = max(want.floor, 1)
	}
	return want
}

// freezeWrites bring the autoscaler to its placement. The record goes last, with our field ownership.
func (g *guardian) freezeWrites() []Action {
	want := g.placement()
	aim, u := g.patchFor(g.a, want)
	aim.Target, u.Target, u.Aim = g.a.Target, g.a.Target, g.a.Target
	over := want == placement{slot: g.a.Target}
	changes := aim != Aim{Target: g.a.Target, Min: g.a.Min, MinUnset: aim.MinUnset}
	record := undo.Freeze{Coordinator: cmp.Or(g.freeze.Coordinator, g.Coordinator), Rollout: g.state.Protection.Rollout, Undo: u}
	aim.Freeze, aim.Record = true, record.Text()
	action := Action{Object: g.a.Object, Aim: &aim}
	switch last, known := g.lastUndo(g.a); {
	case over && (g.Restore || g.a.marked()) && g.a.Freeze != "":
		// In one patch, so that a running copy does not take it for a revert.
		aim.Record = ""
	case over && changes:
	case over && (g.a.Freeze != "" || g.a.Ours) && !g.a.marked():
		action = Action{Object: g.a.Object, Disown: true}
	case over, !changes && aim.Record == g.a.Freeze:
		return nil
	case known && g.wasUndone(last):
		action.Answers = cmp.Or(g.a.Writer, unknownWriter)
	}
	return []Action{action}
}

// wasUndone says that something that we wrote is no longer there.
func (g *guardian) wasUndone(last Undo) bool {
	thawed := disabledByUs(g.a, last) != Directions{Up: last.ScaleUp != nil, Down: last.ScaleDown != nil}
	lowered := last.Floor != 0 && g.a.Min != last.Floor || last.Idle != nil && g.a.Idle != nil
	removed := g.freezeErr != nil || last.AddedBehavior && g.a.ScaleDown == ""
	return thawed || lowered || removed
}

func (g *guardian) freezeAlarms() []time.Time {
	pause, _ := g.a.ManualPause(g.now)
	alarms := []time.Time{pause.Until, g.fightEnds()}
	switch {
	case g.state.Phase == Protecting:
		return append(alarms, g.warmUpEnds(), g.blindDeadline(), g.rolloutDeadline(), g.writeDeadline())
	case g.state.Protection != nil:
		return append(alarms, g.settleEnds())
	}
	return alarms
}
