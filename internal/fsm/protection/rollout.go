package protection

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// trackRollout keeps the template, the progress and the timers.
func (g *pass) trackRollout() {
	s, t := &g.state, g.Target
	missed := g.Adopt && g.rolledOut()
	g.newTemplate = t.UID == s.UIDs[0] && t.Template != s.ServedTemplates[0] && !missed
	s.UIDs[0], s.ServedTemplates[0] = t.UID, t.Template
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
	g.progressed = g.progressed && (!missed || s.Phase == machine.Protecting)
	if g.progressed {
		s.LastProgress = g.now
	}
	// Until its controller has seen a new spec, the status says nothing new.
	if t.Observed {
		p.ReadyAt = machine.Since(p.ReadyAt, g.rolledOut(), g.now)
	}
	p.LoadUnknownSince = machine.Since(p.LoadUnknownSince, s.Phase == machine.Protecting && g.Load.Unknown != "", g.now)
	p.FailingSince = machine.Since(p.FailingSince, s.Phase == machine.Protecting && g.WriteError != "", g.now)
	// It goes on remembering what it wants until the write that thaws it is made. Another copy may have made a later one.
	if !p.ResumedAt.IsZero() && (g.frozenByUs().Any() || g.Adopt) {
		p.ResumedAt = g.now
	}
	switch s.Phase {
	case machine.Paused:
		p.Rollout = g.rolloutShows() || p.Rollout && !g.warmedUp()
	case machine.Settling:
		// The record may still tell of one whose target has gone since.
		p.Rollout = p.Rollout && g.protects()
	}
}
