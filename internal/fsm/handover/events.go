package handover

import (
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// classify asks the phase at hand what has happened.
func (f flight) classify() machine.Event {
	switch f.state.Phase {
	case machine.Pausing:
		return f.whilePausing()
	case machine.Transferring:
		return f.whileTransferring()
	case machine.Waiting:
		return f.whileWaiting()
	case machine.Resuming:
		return f.whileResuming()
	case machine.Draining:
		return f.whileDraining()
	case machine.Settling:
		return f.whileSettling()
	case machine.RollingBack:
		return f.whileRollingBack()
	case machine.Held:
		return f.whileHeld()
	case machine.Stalled:
		return f.whileStalled()
	}
	return machine.Event{}
}

// takeEvents moves the machine as far as the observation allows.
func (p *pass) takeEvents() {
	if !p.inFlight() {
		if ev := p.atRest(); ev.Name != "" {
			p.take(ev)
			return
		}
		p.start()
	}
	p.learnRecords()
	p.recallOwnScaleDowns()
	p.raiseN()
	p.markProgress()
	p.restartStepsOfNewTemplate()
	// Pods come and go at a standstill too.
	p.trackWarmUp()
	p.trackLateFailure()
	p.trackCrashes()
	switch phase := p.state.Phase; {
	case p.flight().onHold():
		p.take(p.hold())
		p.standStill()
	case phase == machine.Held, phase == machine.Stalled, phase == machine.Waiting:
		p.takeNext()
	}
	p.advance()
}

// advance takes the events of a handover that is not at a standstill.
func (p *pass) advance() {
	moving := func() bool { return p.inFlight() && p.state.Handover.Standstill == nil }
	if !moving() {
		return
	}
	p.trackPause()
	p.trackService()
	p.trackWarmUp()
	for more := true; more && moving(); {
		p.trackOldSlot()
		more = moving() && p.takeNext()
	}
}

// takeNext takes one event of the phase at hand, and reports whether there was one.
func (p *pass) takeNext() bool {
	ev := p.flight().classify()
	p.updateGate()
	p.take(ev)
	return ev.Name != "" && p.err == nil
}

// take lets the machine take an event, and then does what goes with it.
func (p *pass) take(ev machine.Event) {
	if ev.Name == "" {
		return
	}
	s, from := &p.state, p.state.Phase
	if ev.Retry {
		p.countRetry()
	}
	if !p.move(ev) {
		return
	}
	if s.Phase != machine.Stalled && p.inFlight() {
		p.noteStall(nil)
	}
	switch h := s.Handover; ev.Name {
	case evTry, evRollBack:
		p.restartPlan()
	case evStepOpen:
		p.passStep()
	case evGateReached:
		p.openWait()
	case evGatePassed:
		p.passStep()
		h.PodLosses = 0
		p.restartPlan()
	case evFilled:
		h.Filled = true
	case evResumed, evDrainOn:
		s.LastProgress = p.now
	case evDrained:
		s.LastProgress, h.MovedAt = p.now, machine.Since(h.MovedAt, true, p.now)
	case evSettled:
		h.Finishing = true
	case evFinished:
		p.end(h.Plan.Outcome, h.Plan.To)
	case machine.StallEvent:
		p.enterStall(ev.Stall)
	case evHold:
		if from != machine.Held {
			p.announceHold()
		}
	}
}

// move has the machine take an event, and reports whether it could.
func (p *pass) move(ev machine.Event) bool {
	t, err := table.Move(&p.state, ev, p.now)
	if err != nil {
		p.err = err
		return false
	}
	if p.inFlight() {
		t.N = p.state.Handover.Plan.N
	}
	for i, slot := range p.slots {
		t.Counts[i] = machine.Count{Slot: slot.Name, Desired: slot.Spec, Available: slot.Available}
	}
	if t.To != t.From {
		p.out.Transitions = append(p.out.Transitions, t)
	}
	return true
}

// try is the event that starts the plan from its beginning, whatever the phase.
func (f flight) try(cause string) machine.Event {
	if goesBack(f.Plan) {
		return machine.Event{Name: evRollBack, Cause: cause}
	}
	return machine.Event{Name: evTry, Cause: cause}
}

// restartPlan forgets how far the last try came, and keeps what holds for the whole handover.
func (p *pass) restartPlan() {
	f := p.flight()
	f.PauseProven, f.Filled, f.NoSurge, f.Finishing, f.Added = false, false, false, false, 0
	f.Standstill, f.Gate = nil, nil
	f.ZeroAt, f.SeenAt, f.SwitchedAt, f.FailingSince = time.Time{}, time.Time{}, time.Time{}, time.Time{}
	f.Best.NewSpec, f.Best.OldSpec, f.Best.OldPods = f.to.Spec, f.from.Spec, f.from.pods.Footprint()
	p.state.LastProgress = p.now
}

func (p *pass) end(outcome record.Outcome, at string) {
	p.reportEnd(outcome, at)
	p.state.Handover, p.state.Active, p.state.LastProgress = nil, at, p.now
}

func (p *pass) reportEnd(outcome record.Outcome, at string) {
	s := &p.state
	s.Last = new(p.flight().ending(outcome, at))
	p.out.Ended = new(*s.Last)
	message := fmt.Sprintf("The replicas are on %s (%s)", at, outcome)
	if outcome == record.Completed {
		p.tell("HandoverCompleted", message)
	} else {
		p.warn("HandoverUndone", message)
	}
}
