// Package protection holds one autoscaler still: through a rollout of its target, or while someone has paused it.
package protection

import (
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// Decide works out the next step for one autoscaler that is protected or paused by hand.
// The caller owes it what it owes a handover's. Only the autoscaler has to be read afresh,
// since nothing else is written.
func Decide(state machine.State, obs Observation, now time.Time) (machine.Decision, error) {
	if obs.Autoscaler == nil {
		return machine.Decision{Forget: true}, nil
	}
	g := newPass(state, obs, now)
	if stall := g.foreignFreeze(); stall != nil {
		g.state.Protection = nil
		g.take(machine.BlockedBy(*stall))
		g.out.Forget = obs.Restore
		return g.decision()
	}
	g.recoverFreeze()
	g.trackRollout()
	g.forgetRevertsIfAskedAnew()
	// Each event is the answer to a new fact, and there are only so many.
	for range len(transitions) {
		g.take(g.classify())
	}
	if g.state.StalledBy(machine.RolloutStuck) {
		// The pod that it named may have gone.
		g.state.Stall.Message = g.stuckStall().Message
	}
	g.raiseFloor()
	g.planFreeze(state.Phase == machine.Paused)
	return g.decision()
}

// pass is one decision. The methods in questions.go change nothing.
type pass struct {
	Observation
	a     autoscaler.Autoscaler
	state machine.State
	now   time.Time
	out   machine.Decision
	err   error
	// last is the record of our last write, from the autoscaler or from the store, or nil.
	last *record.Undo
	// shared is the record of a handover that has given the autoscaler back, in which a protection keeps its claim too.
	shared *record.Undo
	// freeze is the autoscaler's record, and freezeErr why it has none.
	freeze    record.Freeze
	freezeErr error
	// newTemplate says that the target's template has changed since the last look, and replaced that its user has replaced a pod.
	newTemplate, replaced bool
	// progressed says that this look found the rollout further than ever.
	progressed bool
}

func newPass(state machine.State, obs Observation, now time.Time) *pass {
	obs.Settings.ProgressDeadline = max(obs.Settings.ProgressDeadline, machine.ShortestDeadline)
	g := &pass{Observation: obs, a: *obs.Autoscaler, state: state.At(now), now: now}
	g.freeze, g.freezeErr = record.ParseFreeze(g.a.Freeze)
	r, _ := record.Parse(g.a.Record) // one that cannot be read is not shared
	if onItsSlot := g.a.Target == r.From || g.a.Target == r.To; onItsSlot && r.Coordinator == obs.Coordinator && g.a.Freeze == "" && !r.Undo.Pauses() {
		g.shared = r.Undo
	}
	return g
}

// passed says that a moment has come. To be woken for it, list it among the alarms.
func (g *pass) passed(moment time.Time) bool { return !moment.After(g.now) }

func (g *pass) take(ev machine.Event) {
	if ev.Name == "" {
		return
	}
	s, from := &g.state, g.state.Phase
	move, err := table.Move(s, ev, g.now)
	if err != nil {
		g.err = err
		return
	}
	if move.To != from {
		g.out.Transitions = append(g.out.Transitions, move)
	}
	if ev.Name == evRollout || ev.Name == evPause {
		g.beginHolding(from)
	}
	switch p := s.Protection; ev.Name {
	case evRollout:
		p.Rollout = true
		g.out.Tell("ProtectionStarted", fmt.Sprintf("%s holds its count at %d: %s", g.a.Title(), g.Target.Spec, ev.Cause))
	case evPause:
		// A floor would undo a count that is set by hand meanwhile.
		p.Floor = 0
		g.out.Tell("AutoscalerPaused", g.a.Title()+": "+ev.Cause)
	case machine.StallEvent:
		if s.Stall == nil || s.Stall.Reason != ev.Stall.Reason {
			s.Stall, ev.Stall.Since = &ev.Stall, g.now
			g.out.Warn("ProtectionStalled", fmt.Sprintf("%s: %s. Next: %s", ev.Stall.Reason, ev.Stall.Message, ev.Stall.Next))
		}
		if p != nil {
			p.Rollout, p.ResumedAt = false, machine.Since(p.ResumedAt, true, g.now)
		}
	case evThaw:
		if p.Rollout = false; p.ResumedAt.IsZero() {
			p.ResumedAt = g.now
			g.out.Tell("AutoscalerResumed", g.a.Title()+" scales again: "+ev.Cause)
		}
	case machine.RestEvent:
		s.Protection = nil
	}
}

func (g *pass) beginHolding(from machine.Phase) {
	s := &g.state
	if s.Protection == nil {
		s.Protection = &machine.Protection{UID: g.a.UID}
	}
	p := s.Protection
	if from != machine.Protecting && from != machine.Paused && !g.frozenByUs().Any() {
		p.Started, p.Floor, p.ReadyAt = g.now, 0, time.Time{}
	}
	if p.Template != g.Target.Template {
		p.Template, p.Best = g.Target.Template, 0
	}
	if g.recordAndFreezeGone() {
		g.dropUndo()
	}
	p.Rollout = p.Rollout || g.rolloutShows()
	p.ResumedAt, p.LoadUnknownSince, p.FailingSince, s.LastProgress = time.Time{}, time.Time{}, time.Time{}, g.now
	g.newTemplate, g.replaced, g.progressed = false, false, false
}

// forgetRevertsIfAskedAnew gives each release, and each pause by hand, its own tries.
func (g *pass) forgetRevertsIfAskedAnew() {
	_, paused := g.a.ManualPause(g.now)
	if g.newRelease() || paused && g.a.Pause != g.state.Request {
		g.state.ForgetReverts()
	}
	if paused {
		g.state.Request = g.a.Pause
	}
}

// raiseFloor raises the floor, and never lowers it.
func (g *pass) raiseFloor() {
	p := g.state.Protection
	if g.state.Phase != machine.Protecting || g.a.UsersScaleUp(g.recorded()) == record.PolicyDisabled {
		return
	}
	if need := min(g.Load.Need, g.a.Max); need > max(p.Floor, g.Target.Spec) {
		p.Floor = need
		g.out.Tell("LoadFollowed", fmt.Sprintf("The load has risen, so %s gets a minimum of %d", g.a.Title(), need))
	}
}

func (g *pass) planFreeze(wasPaused bool) {
	switch {
	case g.a.InHandover() && g.Coordinator == "" && g.a.Freeze == "":
		g.out.Actions = g.amendHandover()
	case g.state.Protection != nil, g.shared != nil:
		g.out.Actions = g.freezeWrites()
	}
	_, holds := g.a.ManualPause(g.now)
	switch removal := machine.SetAnnotation(g.a.Object, keys.ManualPause, ""); {
	case g.a.Pause == "", holds && !g.Restore:
	case wasPaused, g.Adopt:
		g.out.Actions = slices.Insert(g.out.Actions, 0, removal)
	case g.state.Reverts.UsedUp():
	case g.Restore:
		// It goes first, or a running copy would answer with a new freeze.
		removal.UndoesWriter = machine.UnknownWriter
		g.out.Actions = slices.Insert(g.out.Actions, 0, removal)
	default:
		// It may be in a manifest that was exported during a pause, and must not hold up the thaw.
		removal.UndoesWriter = machine.UnknownWriter
		g.out.Actions = append(g.out.Actions, removal)
	}
}

func (g *pass) decision() (machine.Decision, error) {
	s := &g.state
	s.PausedSince = machine.Since(s.PausedSince, g.frozenByUs().Any(), g.now)
	if g.out.State = *s; s.Phase == machine.Protecting {
		g.out.Measure = &machine.Measurement{
			Autoscaler: g.a.Object, ScaleUp: g.a.UsersScaleUp(g.recorded()), Count: g.Target.Spec, WarmUp: g.Settings.WarmUp, NotBefore: s.Protection.ReadyAt,
		}
	}
	g.out.Forget = g.out.Forget || !g.Protect && s.Phase == machine.Steady && len(g.out.Actions) == 0
	alarms := slices.DeleteFunc(g.freezeAlarms(), g.passed)
	if len(alarms) > 0 {
		g.out.Wake = slices.MinFunc(alarms, time.Time.Compare)
	}
	return g.out, g.err
}
