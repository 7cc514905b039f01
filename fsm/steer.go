package fsm

import (
	"fmt"
	"time"
)

// steer turns a handover in flight around when the active slot changes.
func (p *pass) steer() {
	h := p.state.Handover
	to, from := p.pair(h.Plan.To)
	verb, slot := p.takeRequest()
	gained := p.gained(from)
	release := without(gained, to.Images)
	switch {
	case verb == Abort && !h.Plan.back():
		p.reject(to.Name)
		p.turn(Aborted, "an abort was requested")
	case verb == Switch && slot == from.Name:
		p.turn(h.Plan.opposite(from), "a switch to "+slot+" was requested")
	case p.obs.Named != "", p.obs.NameUnclear:
		if p.named() == from.Name {
			p.turn(h.Plan.opposite(from), p.namedCause())
		}
	case len(release) > 0:
		p.turn(Completed, releaseOf(from, release))
	case len(gained) > 0 && !h.Plan.back() && (from.Spec > 0 || len(without(from.Images, to.Images)) > 0):
		// Once the old slot is empty, going back is only worth it if the new
		// one lacks something that the old one ran.
		p.turn(Reversed, releaseOf(from, gained)+" too, so it was one edit to both slots")
	}
	if verb == Continue && p.state.Phase == Waiting && h.Gate != nil {
		h.Gate.Approved = true
	}
	if verb == Continue && p.state.Phase == Stalled {
		p.state.Fight, h.Retries = Fight{}, 0
		p.attempt("asked to continue")
	}
}

// opposite is a way back, unless it leads to another version than we left.
func (p Plan) opposite(from Slot) Outcome {
	if p.back() || len(without(from.Images, p.FromImages)) > 0 {
		return Completed
	}
	return Reversed
}

// turn swaps the slots. N stays, so that reversals never compound it.
func (p *pass) turn(outcome Outcome, cause string) {
	h := p.state.Handover
	from, to := p.pair(h.Plan.To)
	if h.Filled && to.Spec == 0 {
		// All replicas had moved, and their count has been the HPA's since. This
		// is the next handover.
		p.count(h.Plan.Outcome, from.Name)
		h.Plan.Started, h.Jumped, h.Plan.N = p.now.UTC().Truncate(time.Millisecond), 0, p.withinMaximum(from.Spec)
		h.leave(from.Name, from.Spec)
		p.noteServed(from)
	}
	if p.isRejected(to.Name) {
		p.setRejection(nil)
	}
	h.Plan.From, h.Plan.To, h.Plan.FromImages, h.Plan.Outcome = from.Name, to.Name, from.Images, outcome
	h.Plan.Revision++
	h.Plan.Step, h.Plan.Ungated = 0, false
	h.Best, h.Retries, h.Switched = Marks{}, 0, false
	p.state.Wanted = nil
	p.attempt(cause)
	p.tell("HandoverTurned", fmt.Sprintf("Moving %d replicas from %s to %s instead: %s", h.Plan.N, from.Name, to.Name, cause))
}

// attempt starts the plan from its first step, whatever the phase.
func (p *pass) attempt(cause string) {
	s, h := &p.state, p.state.Handover
	to, from := p.pair(h.Plan.To)
	*h = Handover{
		Plan: h.Plan, Jumped: h.Jumped, Recorded: h.Recorded, Carried: h.Carried, CarriedFor: h.CarriedFor,
		Best: h.Best, Retries: h.Retries, Left: h.Left, Asked: h.Asked, Undos: h.Undos, Lapses: h.Lapses, Uncapped: h.Uncapped, Switched: h.Switched,
		Autoscalers: h.Autoscalers, RecordOnSlot: h.RecordOnSlot,
	}
	h.Best.NewSpec, h.Best.OldSpec, h.Best.OldPods = to.Spec, from.Spec, from.footprint()
	s.Stall, s.LastProgress = nil, p.now
	switch {
	case h.Plan.back():
		if s.Phase != RollingBack {
			p.fire(evRollBack, cause)
		}
	case s.Phase == Steady:
		p.fire(evStart, cause)
	case s.Phase == Held || s.Phase == Stalled || s.Phase == Waiting:
		p.fire(evGoOn, cause)
	case s.Phase != Pausing:
		p.fire(evRepause, cause)
	}
}
