package fsm

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// carrier is an object with the text of its record.
type carrier struct {
	Object
	text string
}

func (o Observation) carriers() []carrier {
	var found []carrier
	for _, a := range o.Autoscalers {
		if a.Record != "" {
			found = append(found, carrier{a.Object, a.Record})
		}
	}
	for _, s := range o.Slots {
		if s.Record != "" {
			found = append(found, carrier{s.Object, s.Record})
		}
	}
	return found
}

// Marked says that some object is paused or carries a record.
func (o Observation) Marked() bool {
	return len(o.carriers()) > 0 || slices.ContainsFunc(o.Autoscalers, Autoscaler.paused)
}

// read accepts a record only if it speaks of this workload's own slots.
func (p *pass) read(text string) (Record, bool) {
	r, err := parse(text)
	return r, err == nil && p.index(r.From) >= 0 && p.index(r.To) >= 0
}

// foreignRecord finds a handover that is somebody else's to finish. One that we
// know to be ours stays ours, whatever is written over its record.
func (p *pass) foreignRecord() *Stall {
	if p.obs.Coordinator == "" || p.state.Handover != nil && !p.obs.Adopt {
		return nil
	}
	for _, c := range p.obs.carriers() {
		r, err := parse(c.text)
		if errors.Is(err, ErrNewerRecord) {
			return &Stall{Reason: NewerRecord,
				Message: fmt.Sprintf("the record on %s %s has a newer format than this release reads", c.Kind, c.Name),
				Next:    "run the release that wrote it, or `" + p.command("restore") + "`"}
		}
		if err == nil && r.Coordinator != p.obs.Coordinator {
			return &Stall{Reason: OtherCoordinator,
				Message: fmt.Sprintf("coordinator %q has a handover in flight on %s %s", r.Coordinator, c.Kind, c.Name),
				Next:    "let that coordinator finish; if it is gone, run `" + p.command("restore") + "`"}
		}
	}
	return nil
}

func (p *pass) newestPlan() (plan Plan, found bool) {
	for _, c := range p.obs.carriers() {
		r, ok := p.read(c.text)
		if ok && (!found || r.Started.After(plan.Started) || r.Started.Equal(plan.Started) && r.Revision > plan.Revision) {
			plan, found = r.Plan, true
		}
	}
	return plan, found
}

// recover brings the state in line with the cluster after a restart or a
// takeover.
func (p *pass) recover() {
	if !p.obs.Adopt {
		return
	}
	plan, found := p.newestPlan()
	h := p.state.Handover
	switch {
	case found && h != nil && h.Plan.Started.Equal(plan.Started) && h.Plan.To == plan.To && h.Plan.Outcome == plan.Outcome:
		h.Plan.N, h.Plan.Revision = max(h.Plan.N, plan.N), max(h.Plan.Revision, plan.Revision)
		if plan.Tested == h.Plan.Tested && plan.Step > h.Plan.Step {
			h.Plan.Step = plan.Step
			p.attempt("the record in the cluster is at a later step")
		}
		if _, resumed := p.resumedOn(plan.To); resumed && !h.Filled {
			p.adopt(h.Plan)
		}
	case found:
		p.adopt(plan)
	case h != nil:
		p.withoutRecord(h)
	}
	p.adoptRejection()
}

func (p *pass) adopt(plan Plan) {
	s := &p.state
	p.forgetSlots("the record in the cluster differs from the store")
	s.Request = ""
	s.Images[p.index(plan.From)] = plan.FromImages
	s.Images[p.index(plan.To)] = p.obs.Slots[p.index(plan.To)].Images
	p.rejectAdopted(plan)
	p.begin(plan, "taken over from the record in the cluster")
	p.adoptRise()
	if undo, resumed := p.resumedOn(plan.To); resumed {
		s.Handover.Quiet = true
		if undo.Floor == 0 && undo.MinReplicas < plan.N {
			// The floor has been taken away, so the settle time is long over.
			s.Handover.ZeroAt = time.Unix(0, 0).UTC()
		}
		if s.Phase == Pausing {
			p.fire(evPaused, "the record says so")
		}
		p.fill("the record says so")
	}
}

func (p *pass) resumedOn(slot string) (Undo, bool) {
	for _, a := range p.obs.Autoscalers {
		if r, ok := p.read(a.Record); ok && r.To == slot && r.Undo != nil && r.Undo.Resumed && a.Target == slot {
			return *r.Undo, true
		}
	}
	return Undo{}, false
}

// withoutRecord judges a stored handover of which the cluster has no record.
func (p *pass) withoutRecord(h *Handover) {
	to, from := p.pair(h.Plan.To)
	unchanged := slices.Equal(p.state.Images[0], p.obs.Slots[0].Images) && slices.Equal(p.state.Images[1], p.obs.Slots[1].Images)
	switch {
	case h.Finishing && from.Spec == 0:
		// Stopped after the last write: the next steps only note the end.
	case unchanged && h.Recorded && (p.obs.Marked() || from.Spec > 0 && to.Spec > 0):
		// Still half way, so the record was stripped or its HPA replaced.
	case unchanged && !h.Recorded:
		// Stopped before the first write. The wish is still there.
		p.state.Handover = nil
		p.toRest("the handover had not begun in the cluster")
	default:
		p.forgetSlots("the cluster has no record of the stored handover")
	}
}
