package fsm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/fsm/internal/undo"
)

// Protect works out the next step for one autoscaler that is protected or paused by hand.
// The caller owes it what it owes [Decide]. Only the autoscaler has to be read afresh,
// since nothing else is written.
func Protect(state State, obs Protected, now time.Time) (Decision, error) {
	if obs.Autoscaler == nil {
		return Decision{Forget: true}, nil
	}
	g := newGuardian(state, obs, now)
	if stall := g.foreignFreeze(); stall != nil {
		g.state.Protection = nil
		g.take(blocked(*stall))
		g.out.Forget = obs.Restore
		return g.decision()
	}
	g.recoverFreeze()
	g.trackRollout()
	// Each event is the answer to a new fact, and there are only so many.
	for range len(protectionTransitions) {
		g.take(g.classify())
	}
	if g.state.StalledBy(RolloutStuck) {
		// The pod that it named may have gone.
		g.state.Stall.Message = g.stuckStall().Message
	}
	g.raiseFloor()
	g.planFreeze(state.Phase == Paused)
	return g.decision()
}

// guardian is one decision. The methods in questions.go change nothing.
type guardian struct {
	Protected
	a     Autoscaler
	state State
	now   time.Time
	out   Decision
	err   error
	// last is the record of our last write, from the autoscaler or from the store, or nil.
	last *Undo
	// freeze is the autoscaler's record, and freezeErr why it has none.
	freeze    undo.Freeze
	freezeErr error
	// newTemplate says that the target's template has changed since the last look, and replaced that its user has replaced a pod.
	newTemplate, replaced bool
	// progressed says that this look found the rollout further than ever.
	progressed bool
}

func newGuardian(state State, obs Protected, now time.Time) *guardian {
	obs.Settings.ProgressDeadline = max(obs.Settings.ProgressDeadline, shortestDeadline)
	g := &guardian{Protected: obs, a: *obs.Autoscaler, state: state.At(now), now: now}
	g.freeze, g.freezeErr = undo.ParseFreeze(g.a.Freeze)
	return g
}

// passed says that a moment has come. To be woken for it, list it among the alarms.
func (g *guardian) passed(moment time.Time) bool { return !moment.After(g.now) }

func (g *guardian) foreignFreeze() *Stall {
	other := g.freeze.Coordinator
	foreign := other != "" && g.Coordinator != "" && other != g.Coordinator
	switch {
	case errors.Is(g.freezeErr, undo.ErrNewer):
		return &Stall{Reason: NewerRecord, Message: "the record on " + g.a.title() + " has a newer format than this release reads", Next: "run the release that wrote it"}
	case foreign && (g.Adopt || g.state.Protection == nil):
		return &Stall{Reason: OtherCoordinator, Message: fmt.Sprintf("coordinator %q holds %s", other, g.a.title()),
			Next: "let that coordinator finish; if it is gone, run `handover restore " + g.Name + " -n " + g.Namespace + "`"}
	}
	return nil
}

// recoverFreeze takes the record from the cluster, or from the store if it was stripped.
func (g *guardian) recoverFreeze() {
	s := &g.state
	if p := s.Protection; p != nil && p.UID != g.a.UID {
		p.Undo, p.UID = nil, g.a.UID
	}
	switch p := s.Protection; {
	case g.freezeErr == nil:
		if p == nil {
			s.Protection = &Protection{Started: g.now, UID: g.a.UID}
		}
		if p == nil || g.Adopt {
			s.Protection.Rollout = g.freeze.Rollout || s.Phase == Protecting
		}
		u := g.a.WithAppliedMinimum(g.freeze.Undo)
		if s.Protection.Undo = &u; g.Adopt && u.Floor == g.a.Min {
			s.Protection.Floor = max(s.Protection.Floor, min(u.Floor, g.a.Max))
		}
	case (p == nil || p.Undo == nil) && g.a.Freeze != "":
		s.Protection = cmp.Or(p, &Protection{Started: g.now, UID: g.a.UID})
		s.Protection.Undo = new(g.a.salvage())
		g.out.Warn("RecordUnreadable", fmt.Sprintf("The record on %s is dropped, since %v. The directions that Handover had disabled get the default policy. Next: compare its behavior and its minimum with your manifest", g.a.title(), g.freezeErr))
	case p == nil, p.Undo == nil:
	case g.a.InHandover():
		// A handover has taken the record over.
		p.Undo, p.Floor = nil, 0
	case g.Adopt && !g.a.Ours && !g.a.OurPolicies.Any():
		// Another copy has finished it.
		s.Protection = nil
		g.take(event{name: evRest, cause: "the cluster has no record of the stored protection"})
	case !g.a.Ours && !g.a.OurMin && p.Undo.Floor == g.a.Min:
		// It was replaced, by a manifest that has our floor for its own minimum.
		u := *p.Undo
		u.Floor, p.Undo = 0, &u
	}
	p := s.Protection
	if p == nil || p.Undo == nil {
		return
	}
	g.last = new(g.a.WithOwnedPolicies(*p.Undo))
	if g.takenAway() && !g.holding() {
		g.dropUndo()
	}
}

// dropUndo is for an autoscaler that has been given back: whatever is written to it from now on is someone else's.
func (g *guardian) dropUndo() { g.state.Protection.Undo, g.last = nil, nil }

// trackRollout keeps the template, the progress and the timers.
func (g *guardian) trackRollout() {
	s, t := &g.state, g.Target
	missed := g.Adopt && g.rolledOut()
	g.newTemplate = t.UID == s.UIDs[0] && t.Template != s.Served[0] && !missed
	s.UIDs[0], s.Served[0] = t.UID, t.Template
	s.ByHand, g.replaced = replacementAfter(s.ByHand, t)
	g.replaced = g.replaced && !missed
	p := s.Protection
	if p == nil {
		return
	}
	if p.Template != t.Template {
		p.Template, p.Best, p.ReadyAt, g.progressed = t.Template, 0, time.Time{}, true
	}
	if t.Observed && t.advance() > p.Best && !g.stillTroubled() {
		// One more pod is warming up, even if nobody saw it start.
		p.Best, p.ReadyAt, g.progressed = t.advance(), time.Time{}, true
	}
	// A rollout that ended unseen starts no protection, but one that is on must not keep an older rollout's deadline.
	g.progressed = g.progressed && (!missed || s.Phase == Protecting)
	if g.progressed {
		s.LastProgress = g.now
	}
	// Until its controller has seen a new spec, the status says nothing new.
	if t.Observed {
		p.ReadyAt = since(p.ReadyAt, g.rolledOut(), g.now)
	}
	p.BlindSince = since(p.BlindSince, s.Phase == Protecting && g.Load.Unknown != "", g.now)
	p.FailingSince = since(p.FailingSince, s.Phase == Protecting && g.WriteError != "", g.now)
	// It goes on remembering what it wants until the write that thaws it is made. Another copy may have made a later one.
	if !p.ThawedAt.IsZero() && (g.frozenByUs().Any() || g.Adopt) {
		p.ThawedAt = g.now
	}
	switch s.Phase {
	case Paused:
		p.Rollout = g.rolloutShows() || p.Rollout && !g.warmedUp()
	case Settling:
		// The record may still tell of one whose target has gone since.
		p.Rollout = p.Rollout && g.protects()
	}
}

// since keeps the moment from which a condition has held.
func since(moment time.Time, holds bool, now time.Time) time.Time {
	switch {
	case !holds:
		return time.Time{}
	case moment.IsZero():
		return now
	}
	return moment
}

func (g *guardian) take(ev event) {
	if ev.name == "" {
		return
	}
	s, from := &g.state, g.state.Phase
	move, err := protectionMachine.Move(s, ev, g.now)
	if err != nil {
		g.err = err
		return
	}
	if move.To != from {
		g.out.Transitions = append(g.out.Transitions, move)
	}
	if ev.name == evRollout || ev.name == evPause {
		g.beginHolding(from)
	}
	switch p := s.Protection; ev.name {
	case evRollout:
		p.Rollout = true
		g.out.Tell("ProtectionStarted", fmt.Sprintf("%s holds its count at %d: %s", g.a.title(), g.Target.Spec, ev.cause))
	case evPause:
		// A floor would undo a count that is set by hand meanwhile.
		p.Floor = 0
		g.out.Tell("AutoscalerPaused", g.a.title()+": "+ev.cause)
	case evStall:
		if s.Stall == nil || s.Stall.Reason != ev.stall.Reason {
			s.Stall, ev.stall.Since = &ev.stall, g.now
			g.out.Warn("ProtectionStalled", fmt.Sprintf("%s: %s. Next: %s", ev.stall.Reason, ev.stall.Message, ev.stall.Next))
		}
		if p != nil {
			p.Rollout, p.ThawedAt = false, since(p.ThawedAt, true, g.now)
		}
	case evThaw:
		if p.Rollout = false; p.ThawedAt.IsZero() {
			p.ThawedAt = g.now
			g.out.Tell("AutoscalerResumed", g.a.title()+" scales again: "+ev.cause)
		}
	case evRest:
		s.Protection = nil
	}
}

func (g *guardian) beginHolding(from Phase) {
	s := &g.state
	if s.Protection == nil {
		s.Protection = &Protection{UID: g.a.UID}
	}
	p := s.Protection
	if from != Protecting && from != Paused && !g.frozenByUs().Any() {
		p.Started, p.Floor, p.ReadyAt = g.now, 0, time.Time{}
	}
	if p.Template != g.Target.Template {
		p.Template, p.Best = g.Target.Template, 0
	}
	if g.takenAway() {
		g.dropUndo()
	}
	p.Rollout = p.Rollout || g.rolloutShows()
	p.ThawedAt, p.BlindSince, p.FailingSince, s.LastProgress = time.Time{}, time.Time{}, time.Time{}, g.now
	g.newTemplate, g.replaced, g.progressed = false, false, false
}

// raiseFloor raises the floor, and never lowers it.
func (g *guardian) raiseFloor() {
	p := g.state.Protection
	if g.state.Phase != Protecting || g.a.UsersScaleUp(g.last) == undo.PolicyDisabled {
		return
	}
	if need := min(g.Load.Need, g.a.Max); need > max(p.Floor, g.Target.Spec) {
		p.Floor = need
		g.out.Tell("LoadFollowed", fmt.Sprintf("The load has risen, so %s gets a minimum of %d", g.a.title(), need))
	}
}

func (g *guardian) planFreeze(wasPaused bool) {
	if g.state.Protection != nil {
		g.out.Actions = g.freezeWrites()
	}
	if g.a.InHandover() && g.Coordinator == "" && g.a.Freeze == "" {
		g.out.Actions = g.amendHandover()
	}
	_, holds := g.a.ManualPause(g.now)
	switch removal := annotate(g.a.Object, AnnotationPause, ""); {
	case g.a.Pause == "", holds && !g.Restore:
	case wasPaused, g.Adopt:
		g.out.Actions = slices.Insert(g.out.Actions, 0, removal)
	case g.state.Fight.UsedUp():
	case g.Restore:
		// It goes first, or a running copy would answer with a new freeze.
		removal.Answers = unknownWriter
		g.out.Actions = slices.Insert(g.out.Actions, 0, removal)
	default:
		// It may be in a manifest that was exported during a pause, and must not hold up the thaw.
		removal.Answers = unknownWriter
		g.out.Actions = append(g.out.Actions, removal)
	}
}

func (g *guardian) decision() (Decision, error) {
	s := &g.state
	s.PausedSince = since(s.PausedSince, g.frozenByUs().Any(), g.now)
	if g.out.State = *s; s.Phase == Protecting {
		g.out.Measure = &Measurement{Autoscaler: g.a.Object, ScaleUp: g.a.UsersScaleUp(g.last), Count: g.Target.Spec, WarmUp: g.Settings.WarmUp}
		if g.freeze.AfterRestore {
			g.out.Measure.NotBefore = s.Protection.ReadyAt
		}
	}
	g.out.Forget = g.out.Forget || !g.Protect && s.Phase == Steady && len(g.out.Actions) == 0
	alarms := slices.DeleteFunc(g.freezeAlarms(), g.passed)
	if len(alarms) > 0 {
		g.out.Wake = slices.MinFunc(alarms, time.Time.Compare)
	}
	return g.out, g.err
}
