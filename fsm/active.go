package fsm

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// twinsGap is how far apart two Deployments may be created and still count as
// installed together, so that neither is a release.
const twinsGap = time.Minute

// gained lists the images that a slot has now and lacked at the last look.
func (p *pass) gained(slot Slot) []string {
	return without(slot.Images, p.state.Images[p.index(slot.Name)])
}

func without(images, others []string) []string {
	return slices.DeleteFunc(slices.Clone(images), func(image string) bool { return slices.Contains(others, image) })
}

func releaseOf(slot Slot, images []string) string {
	return fmt.Sprintf("%s gained image %s", slot.Name, strings.Join(images, ", "))
}

func (p *pass) namedCause() string {
	if p.obs.Owner != nil {
		return fmt.Sprintf("%s names %s as active", p.obs.Owner.Name, p.obs.Named)
	}
	return p.obs.Named + " is declared active"
}

// named is the declared or owner-named slot, unless it was rolled back as it is.
func (p *pass) named() string {
	if p.isRejected(p.obs.Named) {
		return ""
	}
	return p.obs.Named
}

// followName wishes for the named slot when it changes. Replicas that someone
// gives the idle slot later are theirs, unless the active slot is left with
// none or the operator waits for them to go.
func (p *pass) followName() {
	s, name := &p.state, p.named()
	s.Doubt = ""
	if s.Wanted != nil && s.Wanted.To != name {
		s.Wanted = nil
	}
	if name == "" {
		_, serving := p.pair(p.obs.Named)
		s.Active = serving.Name
		return
	}
	active, idle := p.pair(name)
	unfinished := idle.Spec > 0 && (active.Spec == 0 || p.obs.Owner != nil && p.obs.Owner.Rolling)
	if s.Active != name || unfinished {
		s.Wanted = &Wish{To: name, Cause: p.namedCause()}
	}
}

// followImages wishes for the idle slot when it gains an image that the active
// one lacks. Nothing else may move production to the idle slot's older code.
func (p *pass) followImages() {
	s := &p.state
	if s.Active == "" {
		p.firstSight()
		return
	}
	active, idle := p.pair(s.Active)
	if s.Unchecked {
		p.checkMissed(active, idle)
	}
	release := without(p.gained(idle), active.Images)
	switch {
	case len(p.gained(active)) > 0:
		// The active slot was updated in place, or both were edited.
		if s.Wanted != nil && s.Wanted.ByImage {
			s.Wanted = nil
		}
		s.Doubt = ""
		if len(release) > 0 && !active.Release.Created.After(idle.Release.Created) {
			s.Doubt = "both slots gained images of their own"
		}
	case len(release) > 0:
		s.Wanted, s.Doubt = &Wish{To: idle.Name, Cause: releaseOf(idle, release), ByImage: true}, ""
	case len(without(idle.Images, active.Images)) == 0 && !idle.Missing:
		s.Doubt = ""
	}
	// An outdated store would take a release that another copy has already
	// tried, and left, for a new one.
	if p.obs.AfterGap && s.Wanted != nil && s.Wanted.ByImage && idle.Release.HasRun && idle.Spec == 0 {
		s.Wanted, s.Doubt = nil, idle.Name+" changed unseen, to a version that has run before"
	}
}

func (p *pass) firstSight() {
	active, idle := p.obs.Slots[0], p.obs.Slots[1]
	switch {
	case p.state.Refused != nil:
		idle, active = p.pair(p.state.Refused.Slot)
	case active.Spec > 0 && idle.Spec > 0, active.Spec+idle.Spec == 0 && p.wakes(active) && p.wakes(idle):
		return
	case idle.Spec > 0, active.Missing, active.Spec == 0 && !idle.Missing && p.wakes(idle):
		active, idle = idle, active
	}
	p.state.Active = active.Name
	p.checkMissed(active, idle)
}

// checkMissed looks for a release from before the first sight.
func (p *pass) checkMissed(active, idle Slot) {
	differs := active.Spec > 0 && !p.isRejected(idle.Name) && len(without(idle.Images, active.Images)) > 0
	p.state.Unchecked = differs && (idle.Release.Created.IsZero() || active.Release.Created.IsZero())
	if differs && idle.Release.untriedAfter(active.Release) {
		p.state.Doubt = idle.Name + " has a newer ReplicaSet than " + active.Name + ", so a release may have been missed"
	}
}

func (r Release) untriedAfter(other Release) bool {
	switch {
	case r.HasRun || r.Reused || r.Created.IsZero() || other.Created.IsZero():
		return false
	case r.Revision <= 1:
		return r.Created.Sub(other.Created) > twinsGap
	default:
		return r.Created.After(other.Created) || r.Created.Equal(other.Created) && r.Revision > other.Revision
	}
}

// ambiguity says why the replicas' place is unclear, if it is.
func (p *pass) ambiguity() string {
	active, idle := p.pair(p.state.Active)
	switch {
	case p.obs.Named != "":
		return ""
	case p.state.Active == "" && active.Spec == 0:
		return fmt.Sprintf("the HPAs of %s and %s have both scaled to zero, and nothing says which is new", active.Name, idle.Name)
	case p.state.Active == "":
		return fmt.Sprintf("%s and %s both have replicas, and nothing says which is new", active.Name, idle.Name)
	case active.Spec == 0 && idle.Spec > 0 && !active.Missing:
		return fmt.Sprintf("%s was active, but the replicas are now on %s", active.Name, idle.Name)
	}
	return p.state.Doubt
}

// switchAdvice never names a slot whose pods are failing.
func (p *pass) switchAdvice() string {
	var commands []string
	for _, slot := range p.obs.Slots {
		if failing := slot.Spec > 0 && slot.Observed && slot.proven() == 0; !failing && !slot.Missing && !p.isRejected(slot.Name) {
			commands = append(commands, "`"+p.command("switch", "--to", slot.Name)+"`")
		}
	}
	if len(commands) == 0 {
		return "neither has a pod available; find out why with `kubectl get pods" + p.inNamespace() + "`"
	}
	return "say where the replicas belong: " + strings.Join(commands, " or ")
}
