package fsm

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/handover-dev/handover/fsm/internal/replicas"
)

// atRest classifies a workload with no handover in flight. With no event, one can start.
func (v *view) atRest() event {
	wish, rival := v.due()
	switch {
	case v.heldAtRest():
		return v.hold()
	case wish == nil:
		return v.withNothingDue()
	case v.obs.Unfit != nil:
		return blocked(*v.obs.Unfit)
	case rival != nil && v.outOfAnswers():
		return blocked(v.lostFight(rival.kind, rival.writer))
	}
	to, _ := v.pair(wish.To)
	if obstacle := cmp.Or(v.obstacle(to, v.replicasToMove(to)), v.overlap()); obstacle != nil {
		return blocked(*obstacle)
	}
	if !wish.Back && v.mustQueue(*wish, rival) {
		return event{name: evQueue, cause: wish.Cause + ", and other handovers have the room"}
	}
	return event{}
}

func (v *view) hasOneSlot() bool { return v.slots[1].Name == "" }

func (v *view) heldAtRest() bool { return v.obs.Hold != "" && !v.hasOneSlot() }

func (v *view) withNothingDue() event {
	switch doubt := v.ambiguity(); {
	case v.outOfAnswers() && v.obs.Marked():
		return blocked(Stall{Reason: PauseReverted, Message: "no handover is in flight, yet a paused target or an undo record keeps being applied",
			Next: "remove " + AnnotationRecord + " and the paused target from the manifest that is being applied"})
	case doubt != "":
		return blocked(Stall{Reason: AmbiguousActive, Message: doubt, Next: v.switchAdvice()})
	case v.state.Refused != nil && v.obs.Named != "":
		return blocked(v.rejectionStall())
	}
	return event{name: evRest, cause: "nothing is left to do"}
}

// rival is a writer that has undone part of a finished handover.
type rival struct {
	kind   Kind
	writer string
}

// due returns the handover to start, if any, and the writer that it would undo.
func (v *view) due() (*Wish, *rival) {
	s := v.state
	active, idle := v.pair(s.Active)
	switch {
	case v.hasOneSlot():
		return nil, nil
	case s.Wanted != nil:
		if s.Active == s.Wanted.To && active.Spec == 0 && v.obs.Named != "" {
			return s.Wanted, &rival{KindSlot, idle.Writer}
		}
		return s.Wanted, nil
	case s.Active == "", s.Doubt == "" && v.ambiguity() != "":
		return nil, nil
	}
	mayRun := !active.Missing && (active.Spec > 0 || v.obs.Named != "")
	if a := v.loneAutoscalerOff(active); a != nil && mayRun {
		cause := fmt.Sprintf("HPA %s is aimed at the idle slot %s", a.Name, a.Slot())
		return &Wish{To: active.Name, Cause: cause}, &rival{a.Kind, cmp.Or(a.Writers.Target, a.Writer)}
	}
	if t := v.obs.Traffic; v.hasAllTraffic(idle) && idle.Spec == 0 && active.Spec > 0 {
		return &Wish{To: active.Name, Cause: fmt.Sprintf("Service %s selects the idle slot %s", t.Name, idle.Name)}, &rival{KindService, t.Writer}
	}
	return nil, nil
}

// replicasToMove is N at the start.
func (v *view) replicasToMove(to *slot) int32 {
	from := v.twin(to)
	// Under way before we first saw it, both slots carry load. An operator that
	// mirrors the count would double it, with no HPA to bound the sum.
	mirrored := len(v.autoscalers) == 0 && v.operatorScales() && to.Spec >= from.Spec
	// Likewise in a move, where the user has given each Deployment the whole count.
	asker, _ := v.requester()
	mirrored = mirrored || len(v.autoscalers) == 0 && asker.Verb == VerbMove || v.obs.Request.has(AfterRestore)
	if v.state.Active == "" && v.obs.Traffic == nil && !mirrored {
		return v.withinMaximum(from.Spec + to.Spec)
	}
	return v.withinMaximum(max(from.Spec, to.Spec))
}

// withinMaximum bounds N by the highest maximum of the workload's HPAs. That
// also bounds what a forged record can make us do.
func (v *view) withinMaximum(n int32) int32 {
	if len(v.autoscalers) == 0 {
		return min(n, replicas.Most)
	}
	var highest int32
	for _, a := range v.autoscalers {
		highest = max(highest, a.Max)
	}
	return min(n, highest, replicas.Most)
}

// start begins the handover that is due.
func (p *pass) start() {
	wish, rival := p.due()
	to, from := p.pair(wish.To)
	n := p.replicasToMove(to)
	if rival != nil {
		p.countAnswer()
	}
	if p.state.Phase != Queued || wish.Back {
		p.take(event{name: evRest, cause: "a handover can start"})
	}
	// Replicas that someone has given the idle slot do not make its template one that has served.
	if from.Spec > 0 && p.state.Active != to.Name {
		p.noteServed(from)
	}
	// Anyone can write a statement, so only the template that last served there is spared the steps.
	asker, _ := p.requester()
	returns := asker.Verb == VerbRollback && to.Template == p.state.Served[to.index]
	noRelease := returns || from.Spec == 0 || p.state.Active == to.Name && to.Spec > 0
	fallback := p.fallbackFrom(from)
	if noRelease || wish.Back {
		fallback = ""
	}
	outcome := Completed
	if wish.Back {
		outcome = Aborted
	}
	p.begin(Plan{
		Coordinator: p.obs.Coordinator, Lease: p.obs.Lease, Workload: p.obs.Workload, From: from.Name, To: to.Name, N: n,
		Started: p.startTime(), Outcome: outcome, FromImages: from.Images, Revision: 1,
		Ungated: len(p.obs.Settings.Steps) > 0 && noRelease, NoSettle: p.obs.Request.has(NoSettle), Fallback: fallback, Asked: asker.At,
	}, wish.Cause)
	p.state.Handover.BeganEmpty = from.Spec == 0
	p.tell("HandoverStarted", fmt.Sprintf("Moving %d replicas from %s to %s: %s%s", n, from.Name, to.Name, wish.Cause, p.drift()))
}

func (v *view) drift() string {
	if len(v.obs.Drift) == 0 {
		return ""
	}
	return ". The slots differ in " + strings.Join(v.obs.Drift, ", ")
}

// startTime is the time as it survives a record.
func (v *view) startTime() time.Time { return v.now.UTC().Truncate(time.Millisecond) }

// begin puts a plan in flight.
func (p *pass) begin(plan Plan, cause string) {
	p.state.Handover = &Handover{Plan: plan}
	for _, slot := range p.slots {
		p.state.Handover.noteCount(slot.Name, slot.Spec)
	}
	p.take(p.flight().try(cause))
}

// planAtRest lists the few writes of a workload with no handover: all of them clean up.
func (p *pass) planAtRest() {
	if p.heldAtRest() && p.abortIsAnswered() && !p.outOfAnswers() {
		p.write(annotate(p.obs.HoldOn, AnnotationHold, ""))
	}
	if p.state.Phase == Steady {
		p.write(p.wakeFromZeroWrites()...)
		p.write(p.emptyIdleSlotWrites()...)
	}
	p.write(p.leftoverWrites()...)
	if wish, _ := p.due(); wish == nil && !p.heldAtRest() {
		p.clearRequest()
	}
}

// emptyIdleSlotWrites take away the replicas that a manifest has given the idle slot, whose version nobody
// has asked for. A count from `kubectl scale` is someone's choice, and pods that stand in for missing ones stay.
func (v *view) emptyIdleSlotWrites() []Action {
	active, idle := v.pair(v.state.Active)
	switch {
	case !v.obs.KeepIdleEmpty, v.state.Active == "", idle.Spec == 0, idle.ViaScale, v.state.Tidied.UsedUp():
		return nil
	case active.Spec == 0, !active.complete(), v.serviceOnlyOn(idle) != "", v.hasAllTraffic(idle):
		return nil
	}
	return []Action{{Object: idle.Object, Scale: &Scale{From: idle.Spec}, Answers: cmp.Or(idle.Writer, unknownWriter)}}
}
