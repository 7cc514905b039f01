package fsm

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// fly takes a handover in flight one step further.
func (p *pass) fly() {
	s, h := &p.state, p.state.Handover
	p.learnRecords()
	p.followLoad()
	progressed := p.markProgress()
	p.retest()

	switch {
	case p.obs.Hold != "" && !h.Finishing:
		p.hold()
		p.park()
	case s.Phase == Held:
		p.attempt("the hold was lifted")
	case s.Phase == Stalled:
		p.reconsider(progressed)
	case s.Phase == Waiting:
		p.tendGate()
	}
	if h.Park == nil {
		p.advance()
	}
	if s.Handover == nil {
		return
	}
	p.act()
	if stall := p.diagnose(); stall != nil {
		p.stall(*stall)
		p.out.Actions = nil
		p.act()
	}
}

func (p *pass) act() {
	if p.state.Handover.Park != nil {
		p.actParked()
	} else {
		p.actMoving()
	}
}

// learnRecords notes what the cluster now knows of the handover.
func (p *pass) learnRecords() {
	s, h := &p.state, p.state.Handover
	for _, a := range p.obs.Autoscalers {
		if r, ok := p.read(a.Record); ok && r.Undo != nil {
			undo := *r.Undo
			if a.MinShared && undo.Floor == a.Min {
				// Its user has applied that very minimum, and it is theirs from now on.
				undo.MinReplicas, undo.Floor = a.Min, 0
			}
			h.remember(a.UID, undo)
		}
	}
	p.noteAutoscalers()
	if plan, found := p.newestPlan(); found && plan.Started.Equal(h.Plan.Started) || !p.canRecord() {
		h.Recorded = true
	}
	if h.Recorded {
		s.Active, s.Wanted, s.Doubt, s.Unchecked = h.Plan.To, nil, "", false
	}
}

// noteAutoscalers forgets those that have left the workload, and says so.
func (p *pass) noteAutoscalers() {
	h := p.state.Handover
	var present map[string]string
	for _, a := range p.obs.Autoscalers {
		if present == nil {
			present = map[string]string{}
		}
		present[a.UID], h.RecordOnSlot = a.title(), false
	}
	maps.DeleteFunc(h.Undos, func(uid string, _ Undo) bool { return present[uid] == "" })
	for _, uid := range slices.Sorted(maps.Keys(h.Autoscalers)) {
		if name := h.Autoscalers[uid]; !slices.Contains(slices.Collect(maps.Values(present)), name) {
			p.warn("AutoscalerGone", name+" is gone: it was deleted, or aimed at another workload. The handover goes on without it")
		}
	}
	h.Autoscalers = present
}

// advance moves through as many phases as the observation allows.
func (p *pass) advance() {
	s, h := &p.state, p.state.Handover
	to, from := p.pair(h.Plan.To)
	filled := to.proven() >= h.Plan.N && !to.Missing && p.unserved(to, from) == "" && p.switched(to)
	p.timeSwitch(to)
	if h.Quiet = p.quiet(filled); h.Quiet {
		h.Carried, h.CarriedFor = 0, ""
	}
	if s.Phase == Transferring && !h.Quiet {
		p.fire(evRepause, "an HPA is no longer paused")
	}
	if s.Phase == Pausing && h.Quiet && h.Recorded {
		p.fire(evPaused, "no HPA can write to the old slot")
	}
	if s.Phase == Transferring {
		p.reachGate(to, from)
	}
	if _, gated := p.step(); (s.Phase == Transferring || s.Phase == RollingBack) && h.Quiet && h.Recorded && filled && !gated {
		p.fill(fmt.Sprintf("%s has %d available", to.Name, to.proven()))
	}
	if !h.Filled {
		return
	}
	if from.Spec > 0 {
		// Each revival after the settle time costs the floor a round trip.
		if !h.ZeroAt.IsZero() && p.floor() == 0 {
			if p.exhausted() {
				p.stall(p.lostFight(KindSlot, from.Writer))
				return
			}
			s.Fight.Tries = Tries{Count: s.Fight.Count + 1, Last: p.now}
		}
		h.ZeroAt, h.Finishing = time.Time{}, false
	} else if h.ZeroAt.IsZero() {
		h.ZeroAt = p.now
	}
	if s.Phase == Resuming && p.resumed() {
		s.LastProgress = p.now
		p.fire(evResumed, "autoscaling is on "+to.Name)
	}
	if s.Phase == Settling && from.Spec > 0 {
		p.fire(evRevived, from.Name+" has replicas again")
	}
	// Our own annotation bumps a slot's generation, so once finishing, an
	// unobserved spec is no reason to wait.
	if s.Phase == Draining && (from.drained() || h.Finishing) {
		s.LastProgress = p.now
		p.fire(evDrained, from.Name+" has no pods left")
	}
	if s.Phase == Settling && p.floor() == 0 {
		h.Finishing = true
		if len(p.finishingActions())+len(p.rejectionWrites()) == 0 {
			p.toRest("the handover is over, and our marks are gone")
			p.end(h.Plan.Outcome, to.Name)
		}
	}
}

func (p *pass) fill(cause string) {
	p.state.Handover.Filled = true
	p.fire(evFilled, cause)
}

// quiet says that no HPA can undo the transfer. Syncs of one HPA are serial,
// so the controller's report on the pause proves that earlier ones are over.
func (p *pass) quiet(filled bool) bool {
	h := p.state.Handover
	var grace time.Duration
	for _, a := range p.obs.Autoscalers {
		// Going back to a full slot must work with the HPA controller down.
		onNew := a.slot() == h.Plan.To && (h.Filled || filled && h.Plan.back() || p.isFollowing(a))
		switch {
		case onNew:
		case !a.paused() || !a.SawTarget:
			h.SeenAt = time.Time{}
			return false
		default:
			grace = max(grace, a.Grace)
		}
	}
	if grace > 0 && h.SeenAt.IsZero() {
		h.SeenAt = p.now
	}
	return grace == 0 || p.passed(h.SeenAt.Add(grace))
}

// resumed says that the new slot's HPA is live there, with its floor.
func (p *pass) resumed() bool {
	to := p.state.Handover.Plan.To
	a := p.autoscalerFor(to)
	return a == nil || a.Target == to && a.Min >= min(p.floor(), a.Max) && (a.Idle == nil || p.floor() == 0)
}

// floor is the minimum to hold under the new slot. A long pause erases the
// HPA's memory of the load, and it would scale down at once without one.
func (p *pass) floor() int32 {
	h := p.state.Handover
	if h.Finishing || !h.ZeroAt.IsZero() && p.passed(h.ZeroAt.Add(p.settle(h.Plan.To))) {
		return 0
	}
	return h.Plan.N
}

func (p *pass) settle(slot string) time.Duration {
	switch a := p.autoscalerFor(slot); {
	case a == nil:
		return 0
	case p.obs.Settings.Settle != nil:
		return *p.obs.Settings.Settle
	default:
		return a.Window
	}
}

func (p *pass) end(outcome Outcome, at string) {
	p.count(outcome, at)
	p.state.Handover, p.state.Active, p.state.LastProgress = nil, at, p.now
	// What the handover put off, a hold or a refused slot, shows in the next pass.
	p.out.Wake = p.now
}

// count reports the end of the plan in flight.
func (p *pass) count(outcome Outcome, at string) {
	s := &p.state
	s.Last = &Ending{Outcome: outcome, To: at, Started: s.Handover.Started(), Ended: p.now}
	p.out.Ended = copyOf(s.Last)
	message := fmt.Sprintf("The replicas are on %s (%s)", at, outcome)
	if outcome == Completed {
		p.tell("HandoverCompleted", message)
	} else {
		p.warn("HandoverUndone", message)
	}
}
