package fsm

import (
	"cmp"
	"fmt"
	"time"
)

// rest decides for a workload with no handover in flight.
func (p *pass) rest() {
	s := &p.state
	if p.obs.Slots[1].Name == "" {
		s.Active = p.obs.Slots[0].Name
		p.idle()
		return
	}
	if p.obs.Named != "" {
		p.followName()
	} else {
		p.followImages()
	}
	p.obeyAtRest()

	wish, rival := p.due()
	switch {
	case p.obs.Hold != "":
		p.hold()
		p.liftAbortsHold()
	case wish == nil:
		p.idle()
		return
	case p.obs.Unfit != nil:
		p.stallAtRest(*p.obs.Unfit)
	case rival != nil && p.exhausted():
		p.stallAtRest(p.lostFight(rival.kind, rival.writer))
	default:
		p.start(*wish, rival)
	}
	if s.Handover == nil {
		p.sweep()
	}
}

func (p *pass) obeyAtRest() {
	s := &p.state
	switch verb, slot := p.takeRequest(); verb {
	case Switch:
		s.Wanted, s.Doubt = &Wish{To: slot, Cause: "a switch to " + slot + " was requested"}, ""
		if p.isRejected(slot) {
			p.setRejection(nil)
		}
	case Continue:
		rejected := s.Refused
		s.Fight = Fight{}
		if p.setRejection(nil); p.obs.Named != "" {
			p.followName()
		} else if rejected != nil {
			s.Wanted = &Wish{To: rejected.Slot, Cause: "asked to try " + rejected.Slot + " again"}
		}
	case Abort:
		if s.Wanted != nil && s.Active != "" && s.Active != s.Wanted.To {
			p.reject(s.Wanted.To)
			s.Wanted = nil
		}
	}
}

// undoer is a writer that has undone part of a finished handover.
type undoer struct {
	kind   Kind
	writer string
}

// due returns the handover to start, if any, and the writer that it would undo.
func (p *pass) due() (wish *Wish, rival *undoer) {
	s := &p.state
	if s.Wanted != nil {
		to, from := p.pair(s.Wanted.To)
		if from.Spec > 0 || p.stranded(to) != nil || to.Missing || p.routedTo(from) {
			if s.Active == to.Name && to.Spec == 0 && p.obs.Named != "" {
				rival = &undoer{KindSlot, from.Writer}
			}
			return s.Wanted, rival
		}
		s.Active, s.Wanted, s.Unchecked = to.Name, nil, false
	}
	if s.Active == "" || p.ambiguity() != "" && s.Doubt == "" {
		return nil, nil
	}
	active, idle := p.pair(s.Active)
	if a := p.stranded(active); a != nil && !active.Missing && (active.Spec > 0 || p.obs.Named != "") {
		cause := fmt.Sprintf("HPA %s is aimed at the idle slot %s", a.Name, a.slot())
		return &Wish{To: active.Name, Cause: cause}, &undoer{a.Kind, cmp.Or(a.Writers.Target, a.Writer)}
	}
	if t := p.obs.Traffic; p.routedTo(idle) && idle.Spec == 0 && active.Spec > 0 {
		return &Wish{To: active.Name, Cause: fmt.Sprintf("Service %s selects the idle slot %s", t.Name, idle.Name)}, &undoer{KindService, t.Writer}
	}
	return nil, nil
}

// stranded returns the lone HPA if it is not on the given slot.
func (p *pass) stranded(slot Slot) *Autoscaler {
	if hpas := p.obs.Autoscalers; len(hpas) == 1 && hpas[0].slot() != slot.Name {
		return &hpas[0]
	}
	return nil
}

// idle is the rest of a workload for which no handover is due.
func (p *pass) idle() {
	s := &p.state
	if p.exhausted() && p.obs.Marked() {
		p.stallAtRest(Stall{Reason: PauseReverted, Message: "a pause or an undo record of no handover keeps coming back",
			Next: "remove " + AnnotationRecord + " and the paused target from the manifest that is being applied"})
	} else if doubt := p.ambiguity(); doubt != "" {
		p.stallAtRest(Stall{Reason: AmbiguousActive, Message: doubt, Next: p.switchAdvice()})
	} else if s.Refused != nil && p.obs.Named != "" {
		p.stallAtRest(p.rejectionStall())
	} else {
		p.toRest("nothing is left to do")
		p.moveSleep()
	}
	p.sweep()
	p.clearRequest()
}

func (p *pass) start(wish Wish, rival *undoer) {
	to, from := p.pair(wish.To)
	n := max(from.Spec, to.Spec)
	// Under way before we first saw it, both slots carry load. An operator
	// that mirrors the count would double it, with no HPA to bound the sum.
	if p.state.Active == "" && p.obs.Traffic == nil && (len(p.obs.Autoscalers) > 0 || !p.operatorScales() || to.Spec < from.Spec) {
		n = from.Spec + to.Spec
	}
	n = p.withinMaximum(n)
	if obstacle := cmp.Or(p.obstacle(to, n), p.overlap()); obstacle != nil {
		p.stallAtRest(*obstacle)
		return
	}
	if rival != nil {
		p.state.Fight.Tries = Tries{Count: p.state.Fight.Count + 1, Last: p.now}
	}
	p.toRest("a handover can start")
	if from.Spec > 0 {
		p.noteServed(from)
	}
	p.begin(Plan{
		Coordinator: p.obs.Coordinator, Workload: p.obs.Workload, From: from.Name, To: to.Name, N: n,
		Started: p.now.UTC().Truncate(time.Millisecond), Outcome: Completed, FromImages: from.Images, Revision: 1,
		Ungated: len(p.obs.Settings.Steps) > 0 && (from.Spec == 0 || p.state.Active == to.Name && to.Spec > 0),
	}, wish.Cause)
	p.tell("HandoverStarted", fmt.Sprintf("Moving %d replicas from %s to %s: %s", n, from.Name, to.Name, wish.Cause))
}

// begin puts a plan in flight from the phase Steady.
func (p *pass) begin(plan Plan, cause string) {
	h := &Handover{Plan: plan}
	for _, slot := range p.obs.Slots {
		h.leave(slot.Name, slot.Spec)
	}
	p.state.Handover = h
	p.attempt(cause)
}

// withinMaximum bounds N by the highest maximum of the workload's HPAs. That
// also bounds what a forged record can make us do.
func (p *pass) withinMaximum(n int32) int32 {
	if len(p.obs.Autoscalers) == 0 {
		return min(n, maxReplicas)
	}
	var highest int32
	for _, a := range p.obs.Autoscalers {
		highest = max(highest, a.Max)
	}
	return min(n, highest, maxReplicas)
}

// allowedOn bounds one slot's count by its own HPA, which may allow fewer than its twin's.
func (p *pass) allowedOn(slot Slot, n int32) int32 {
	if a := p.autoscalerFor(slot.Name); a != nil {
		return min(n, a.Max)
	}
	return p.withinMaximum(n)
}

func (p *pass) hold() {
	p.state.Stall = nil
	if p.state.Phase != Held {
		p.fire(evHold, "on hold: "+p.obs.Hold)
		p.tell("HandoverHeld", fmt.Sprintf("On hold (%s). Go on with `%s`", p.obs.Hold, p.command("continue")))
	}
}
