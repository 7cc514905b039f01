package handover

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// twinsGap is how far apart two Deployments may be created and still count as
// installed together, so that neither is a release.
const twinsGap = time.Minute

// gained lists the images that a slot has now and lacked at the last look.
func (v *view) gained(s *slot) []string { return without(s.Images, v.state.Images[s.index]) }

func without(images, others []string) []string {
	return slices.DeleteFunc(slices.Clone(images), func(image string) bool { return slices.Contains(others, image) })
}

func releaseOf(s *slot, images []string) string {
	return fmt.Sprintf("%s gained image %s", s.Name, strings.Join(images, ", "))
}

// followNewImage makes a handover to the idle slot due when it gains an image that the active
// one lacks. Nothing else may move production to the idle slot's older code.
func (p *pass) followNewImage() {
	s := &p.state
	if s.Active == "" {
		if active := p.guessActive(); active != nil {
			s.Active = active.Name
			p.lookForMissedRelease(active)
		}
		return
	}
	active, idle := p.pair(s.Active)
	if s.AwaitsReplicaSets {
		p.lookForMissedRelease(active)
	}
	switch release := without(p.gained(idle), active.Images); {
	case len(p.gained(active)) > 0:
		// The active slot was updated in place, or both were edited.
		if s.Ambiguity = ""; p.dueByImage() {
			s.Due = nil
		}
		if len(release) > 0 && !active.Release.Created.After(idle.Release.Created) {
			s.Ambiguity = "both Deployments were given new images, and Handover cannot tell which of them should serve"
		}
	case len(release) > 0:
		s.Due, s.Ambiguity = &machine.DueHandover{To: idle.Name, Cause: releaseOf(idle, release), ByImage: true}, ""
	case len(without(idle.Images, active.Images)) == 0 && !idle.Missing:
		s.Ambiguity = ""
	}
	// An outdated store would take a release that another copy has already
	// tried, and left, for a new one.
	if triedAndLeft := idle.Release.HasRun && idle.Spec == 0; triedAndLeft && p.obs.AfterGap && p.dueByImage() {
		s.Due, s.Ambiguity = nil, idle.Name+" changed while Handover was not running, to a version that has run before, so Handover cannot tell whether it should serve"
	}
}

func (v *view) dueByImage() bool { return v.state.Due != nil && v.state.Due.ByImage }

// guessActive is for a workload that is seen for the first time. It is nil if the counts do not tell.
func (v *view) guessActive() *slot {
	first, second := v.slots[0], v.slots[1]
	bothAtZero := first.Spec+second.Spec == 0
	switch {
	case v.state.Rejected != nil:
		_, other := v.pair(v.state.Rejected.Slot)
		return other
	case first.Spec > 0 && second.Spec > 0, bothAtZero && v.wakes(first) && v.wakes(second):
		return nil
	case second.Spec > 0, first.Missing, bothAtZero && !second.Missing && v.wakes(second):
		return second
	}
	return first
}

// lookForMissedRelease looks for one from before Handover first saw the workload.
func (p *pass) lookForMissedRelease(active *slot) {
	idle := p.twin(active)
	differs := active.Spec > 0 && !p.isRejected(idle.Name) && len(without(idle.Images, active.Images)) > 0
	p.state.AwaitsReplicaSets = differs && (idle.Release.Created.IsZero() || active.Release.Created.IsZero())
	if differs && idle.Release.untriedAfter(active.Release) {
		p.state.Ambiguity = idle.Name + " has a newer ReplicaSet than " + active.Name + ", so a release may have been missed"
	}
}

func (r Release) untriedAfter(other Release) bool {
	switch {
	case r.HasRun, r.Reused, r.Created.IsZero(), other.Created.IsZero():
		return false
	case r.Revision <= 1:
		return r.Created.Sub(other.Created) > twinsGap
	default:
		return r.Created.After(other.Created) || r.Created.Equal(other.Created) && r.Revision > other.Revision
	}
}

// ambiguity says why the replicas' place is unclear, if it is.
func (v *view) ambiguity() string {
	active, idle := v.pair(v.state.Active)
	switch {
	case v.obs.Named != "":
		return ""
	case v.state.Active == "" && active.Spec == 0:
		return fmt.Sprintf("the HPAs of %s and %s have both scaled to zero, and Handover cannot tell which of them should serve", active.Name, idle.Name)
	case v.state.Active == "":
		return fmt.Sprintf("%s and %s both have replicas, and Handover cannot tell which of them should serve", active.Name, idle.Name)
	case active.Spec == 0 && idle.Spec > 0 && !active.Missing:
		return fmt.Sprintf("%s was active, but the replicas are now on %s", active.Name, idle.Name)
	}
	return v.state.Ambiguity
}

// failing says that it has replicas and no good pod, or a fault that waiting will not cure.
func (s *slot) failing() bool {
	noGoodPod := s.Available == 0 || s.Observed && s.pods.UpdatedAvailable() == 0
	return s.Spec > 0 && (noGoodPod || s.Trouble.Hard)
}
