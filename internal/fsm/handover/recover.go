package handover

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// foreignRecord finds a handover that is somebody else's to finish. One that the cluster has
// known to be ours stays ours, whatever other name is written over its record.
func (v *view) foreignRecord() *machine.Stall {
	if v.obs.Coordinator == "" {
		return nil
	}
	// Two installs of one name may not be able to see each other's Lease. The later to start takes over, since the other may be gone.
	if plan, found := v.newestPlan(); found && !v.obs.Adopt && plan.Coordinator == v.obs.Coordinator && plan.Lease != "" && plan.Lease != v.obs.Lease {
		return &machine.Stall{Reason: machine.OtherCoordinator,
			Message: fmt.Sprintf("another coordinator named %q, whose Lease is in namespace %s, has a handover in flight", plan.Coordinator, plan.Lease),
			Next:    "have only one of the two watch this namespace, and " + v.otherCoordinatorAdvice()}
	}
	if v.inFlight() && v.state.Handover.Recorded && !v.obs.Adopt {
		return nil
	}
	for _, c := range v.recordedObjects() {
		switch r := c.record; {
		case errors.Is(r.err, record.ErrNewer):
			return &machine.Stall{Reason: machine.NewerRecord,
				Message: fmt.Sprintf("a newer version of Handover wrote the annotation %s on %s %s, and this one cannot read it", keys.Undo, c.Kind, c.Name),
				Next:    "upgrade Handover to that version again. Only if you cannot, end the handover with " + v.command("restore")}
		case r.err == nil && r.Coordinator != v.obs.Coordinator:
			return &machine.Stall{Reason: machine.OtherCoordinator,
				Message: fmt.Sprintf("coordinator %q has a handover in flight on %s %s", r.Coordinator, c.Kind, c.Name),
				Next:    v.otherCoordinatorAdvice()}
		}
	}
	return nil
}

func (v *view) otherCoordinatorAdvice() string {
	return "let the other one finish. Only if it is gone for good, end its handover with " + v.command("restore")
}

func (p *pass) standAside(stall machine.Stall) {
	p.forgetDirection()
	if p.out.Forget = p.obs.Released; !p.out.Forget {
		p.take(machine.BlockedBy(stall))
	}
}

// recoverRecord brings the state in line with the cluster after a restart or a takeover.
func (p *pass) recoverRecord() {
	if !p.obs.Adopt {
		return
	}
	p.recallOwnCleanUp()
	switch plan, found := p.newestPlan(); {
	case found && p.inFlight() && p.flight().has(plan):
		p.catchUp(plan)
	case found:
		p.adopt(plan)
	case p.inFlight():
		p.judgeUnrecorded()
	}
	if h := p.state.Handover; h != nil && p.obs.Coordinator != "" {
		if plan, found := p.newestPlan(); found && plan.Lease != p.obs.Lease {
			h.Plan.Revision++
		}
		h.Plan.Lease = p.obs.Lease
	}
	p.adoptRejection()
}

// recallOwnCleanUp makes up for an outdated store that missed the removal of a record, which would pass for a rival's.
func (p *pass) recallOwnCleanUp() {
	for _, a := range p.autoscalers {
		if h := p.state.Handover; h != nil && h.Finishing && !a.InHandover() && !a.Ours {
			h.ForgetUndo(a.UID)
		}
	}
}

// recallOwnScaleDowns makes up for a store that missed a write of ours. A count that is too high in LastCounts
// would let a refill bring it back.
func (p *pass) recallOwnScaleDowns() {
	for _, s := range p.slots {
		// A scale to zero can leave the field with no owner, whoever made it.
		ours := s.Writer == "" && (s.Spec > 0 || s.Ours)
		if h := p.state.Handover; ours && s.Spec < h.LastCounts[s.Name] {
			h.NoteCount(s.Name, s.Spec)
		}
	}
}

// has says that a plan is of this handover, in this direction.
func (f flight) has(plan record.Plan) bool {
	return f.Plan.Started.Equal(plan.Started) && f.Plan.To == plan.To && f.Plan.Outcome == plan.Outcome
}

// catchUp takes what another copy has done since the store was written.
func (p *pass) catchUp(plan record.Plan) {
	f := p.flight()
	if plan.Revision > f.Plan.Revision {
		f.Plan.NoSettle = plan.NoSettle
	}
	f.Plan.N, f.Plan.Revision = max(f.Plan.N, plan.N), max(f.Plan.Revision, plan.Revision)
	if plan.Tested == f.Plan.Tested && plan.Step > f.Plan.Step {
		f.Plan.Step = plan.Step
		p.take(f.try("another Handover pod had come to a later step"))
	}
	if p.resumedOn(plan.To) != nil && !f.Filled {
		p.adopt(f.Plan)
	}
}

func (p *pass) adopt(plan record.Plan) {
	s := &p.state
	p.startAfresh("another Handover pod has worked on it since")
	to, from := p.pair(plan.To)
	s.Request, s.Images[from.index], s.Images[to.index] = "", plan.FromImages, to.Images
	p.rejectAdopted(plan)
	p.begin(plan, "taken over from an earlier run of Handover")
	u := p.resumedOn(plan.To)
	if u == nil {
		return
	}
	s.Handover.PauseProven = true
	if u.Floor == 0 && u.MinReplicas < plan.N {
		// The floor has been taken away, so the settle time is long over.
		s.Handover.ZeroAt = time.Unix(0, 0).UTC()
	}
	if s.Phase == machine.Pausing {
		p.take(machine.Event{Name: evPaused, Cause: "an earlier run of Handover had come this far"})
	}
	p.take(machine.Event{Name: evFilled, Cause: "an earlier run of Handover had come this far"})
}

// resumedOn returns the record of an autoscaler that was handed to a filled slot.
func (v *view) resumedOn(slot string) *record.Undo {
	for _, a := range v.autoscalers {
		r := a.record
		if there := r.own && r.To == slot && a.Target == slot; there && r.Undo != nil && r.Undo.Resumed {
			return r.Undo
		}
	}
	return nil
}

// judgeUnrecorded decides on a stored handover of which the cluster has no record.
func (p *pass) judgeUnrecorded() {
	f := p.flight()
	unchanged := slices.Equal(p.state.Images[0], p.slots[0].Images) && slices.Equal(p.state.Images[1], p.slots[1].Images)
	halfway := p.obs.Marked() || f.from.Spec > 0 && f.to.Spec > 0
	switch {
	case f.Finishing && f.from.Spec == 0:
		// Stopped after the last write: the next steps only note the end.
	case unchanged && f.Recorded && halfway:
		// The record was stripped, or its HPA replaced.
	case unchanged && !f.Recorded:
		// Stopped before the first write. The handover is still due.
		p.state.Handover = nil
		p.take(machine.Event{Name: machine.RestEvent, Cause: "the handover had not begun in the cluster"})
	default:
		p.startAfresh("the handover was ended while this Handover pod was away")
	}
}
