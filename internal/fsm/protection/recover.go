package protection

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

func (g *pass) foreignFreeze() *machine.Stall {
	other := g.freeze.Coordinator
	foreign := other != "" && g.Coordinator != "" && other != g.Coordinator
	switch {
	case errors.Is(g.freezeErr, record.ErrNewer):
		return &machine.Stall{Reason: machine.NewerRecord, Message: "a newer version of Handover wrote the annotation " + keys.Freeze + " on " + g.a.Title() + ", and this one cannot read it",
			Next: "upgrade Handover to that version again. `kubectl get " + g.a.Argument() + " -o yaml -n " + g.Namespace + "` shows the annotation"}
	case foreign && (g.Adopt || g.state.Protection == nil):
		return &machine.Stall{Reason: machine.OtherCoordinator, Message: fmt.Sprintf("coordinator %q holds %s", other, g.a.Title()),
			Next: "let the other one finish. Only if it is gone for good, run `handover restore " + g.Name + " -n " + g.Namespace + "`"}
	}
	return nil
}

// recoverFreeze takes the record from the cluster, or from the store if it was stripped.
func (g *pass) recoverFreeze() {
	s := &g.state
	if p := s.Protection; p != nil && p.UID != g.a.UID {
		p.Undo, p.UID = nil, g.a.UID
	}
	switch p := s.Protection; {
	case g.freezeErr == nil:
		if p == nil {
			s.Protection = &machine.Protection{Started: g.now, UID: g.a.UID}
		}
		if passedOn := g.freeze.AfterRestore && s.Protection.Undo == nil; p == nil || g.Adopt || passedOn {
			s.Protection.Rollout = g.freeze.Rollout || s.Phase == machine.Protecting
		}
		u := g.a.WithAppliedMinimum(g.freeze.Undo)
		if s.Protection.Undo = &u; g.Adopt && u.Floor == g.a.Min {
			s.Protection.Floor = max(s.Protection.Floor, min(u.Floor, g.a.Max))
		}
	case (p == nil || p.Undo == nil) && g.a.Freeze != "":
		s.Protection = cmp.Or(p, &machine.Protection{Started: g.now, UID: g.a.UID})
		s.Protection.Undo = new(g.a.GuessUndo())
		g.out.Warn("RecordUnreadable", fmt.Sprintf("The annotation in which Handover saved the settings of %s is dropped, since %v. Each selectPolicy that Handover had disabled gets its default. Next: compare `kubectl get %s -o yaml -n %s` with your manifest",
			g.a.Title(), g.freezeErr, g.a.Argument(), g.Namespace))
	case p == nil && g.shared != nil && g.shared.Protection != nil:
		s.Protection = &machine.Protection{Started: g.now, UID: g.a.UID, Rollout: g.shared.Protection.Frozen, Floor: g.shared.Protection.Floor}
	case p == nil, p.Undo == nil:
	case g.a.InHandover():
		// A handover has taken the record over.
		p.Undo = nil
	case g.Adopt && !g.a.Ours && !g.a.OurPolicies.Any():
		// Another copy has finished it.
		s.Protection = nil
		g.take(machine.Event{Name: machine.RestEvent, Cause: "the protection was ended while this Handover pod was away"})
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
	if g.recordAndFreezeGone() && !g.holding() {
		g.dropUndo()
	}
}

// dropUndo is for an autoscaler that has been given back: whatever is written to it from now on is someone else's.
func (g *pass) dropUndo() { g.state.Protection.Undo, g.last = nil, nil }
