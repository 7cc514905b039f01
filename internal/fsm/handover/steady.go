package handover

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/replicas"
	"github.com/handover-dev/handover/internal/keys"
)

// atRest classifies a workload with no handover in flight. With no event, one can start.
func (v *view) atRest() machine.Event {
	due, rival := v.due()
	switch {
	case v.heldAtRest():
		return v.hold()
	case due == nil:
		return v.withNothingDue()
	case v.obs.Unfit != nil:
		return machine.BlockedBy(*v.obs.Unfit)
	case rival != nil && v.tooManyReverts():
		return machine.BlockedBy(v.revertedStall(rival.kind, rival.writer))
	}
	to, _ := v.pair(due.To)
	if obstacle := cmp.Or(v.obstacle(to, v.replicasToMove(to)), v.overlap(to)); obstacle != nil {
		return machine.BlockedBy(*obstacle)
	}
	if !due.Back && v.mustQueue(*due, rival) {
		return machine.Event{Name: evQueue, Cause: due.Cause + ", but maxConcurrent other handovers are in flight"}
	}
	return machine.Event{}
}

func (v *view) hasOneSlot() bool { return v.slots[1].Name == "" }

func (v *view) heldAtRest() bool { return v.obs.Hold != "" && !v.hasOneSlot() }

func (v *view) withNothingDue() machine.Event {
	switch ambiguity := v.ambiguity(); {
	case v.tooManyReverts() && v.obs.Marked():
		return machine.BlockedBy(machine.Stall{Reason: machine.PauseReverted, Message: "no handover is in flight, yet something keeps applying a manifest that was exported during one",
			Next: "in that manifest, remove the annotation " + keys.Undo + " and put back the autoscaler's own target and behavior" + v.thenRetry()})
	case ambiguity != "":
		return machine.BlockedBy(machine.Stall{Reason: machine.AmbiguousActive, Message: ambiguity, Next: v.switchAdvice()})
	case v.state.Rejected != nil && v.obs.Named != "":
		return machine.BlockedBy(v.rejectionStall())
	}
	return machine.Event{Name: machine.RestEvent, Cause: "nothing is left to do"}
}

// rival is a writer that has undone part of a finished handover.
type rival struct {
	kind   machine.Kind
	writer string
}

// due returns the handover to start, if any, and the writer that it would undo.
func (v *view) due() (*machine.DueHandover, *rival) {
	s := v.state
	active, idle := v.pair(s.Active)
	switch {
	case v.hasOneSlot():
		return nil, nil
	case s.Due != nil:
		if s.Active == s.Due.To && active.Spec == 0 && v.obs.Named != "" {
			return s.Due, &rival{machine.KindSlot, idle.Writer}
		}
		return s.Due, nil
	case s.Active == "", s.Ambiguity == "" && v.ambiguity() != "":
		return nil, nil
	}
	mayRun := !active.Missing && (active.Spec > 0 || v.obs.Named != "")
	if a := v.loneAutoscalerOff(active); a != nil && mayRun {
		cause := fmt.Sprintf("HPA %s targets %s, which is not the active Deployment", a.Name, a.Slot())
		return &machine.DueHandover{To: active.Name, Cause: cause}, &rival{a.Kind, cmp.Or(a.Writers.Target, a.Writer)}
	}
	if t := v.obs.Traffic; v.hasAllTraffic(idle) && idle.Spec == 0 && active.Spec > 0 {
		return &machine.DueHandover{To: active.Name, Cause: fmt.Sprintf("Service %s selects %s, which is not the active Deployment", t.Name, idle.Name)}, &rival{machine.KindService, t.Writer}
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
	mirrored = mirrored || len(v.autoscalers) == 0 && asker.Verb == record.VerbMove || v.obs.Request.has(AfterRestore)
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
	due, rival := p.due()
	to, from := p.pair(due.To)
	n := p.replicasToMove(to)
	if p.state.Phase != machine.Queued || due.Back {
		p.take(machine.Event{Name: machine.RestEvent, Cause: "a handover can start"})
	}
	// Replicas that someone has given the idle slot do not make its template one that has served.
	if from.Spec > 0 && p.state.Active != to.Name {
		p.noteServed(from)
	}
	// Anyone can write a statement, so only the template that last served there is spared the steps.
	asker, _ := p.requester()
	returns := asker.Verb == record.VerbRollback && to.Template == p.state.ServedTemplates[to.index]
	noRelease := returns || from.Spec == 0 || p.state.Active == to.Name && to.Spec > 0
	fallback := p.fallbackFrom(from)
	if noRelease || due.Back {
		fallback = ""
	}
	outcome := record.Completed
	if due.Back {
		outcome = record.Aborted
	}
	p.begin(record.Plan{
		Coordinator: p.obs.Coordinator, Lease: p.obs.Lease, Workload: p.obs.Workload, From: from.Name, To: to.Name, N: n,
		Started: p.startTime(), Outcome: outcome, FromImages: from.Images, Revision: 1,
		Ungated: len(p.obs.Settings.Steps) > 0 && noRelease, NoSettle: p.obs.Request.has(NoSettle), Fallback: fallback, Asked: asker.At,
	}, due.Cause)
	if p.state.Handover.BeganEmpty = from.Spec == 0; rival != nil {
		p.state.Handover.AskedAt = p.now
		p.state.CountRevert(rival.writer, p.now)
	} else {
		p.noteAsked()
	}
	p.tell("HandoverStarted", fmt.Sprintf("Moving %d replicas from %s to %s: %s%s", n, from.Name, to.Name, due.Cause, p.drift()))
}

func (v *view) drift() string {
	if len(v.obs.Drift) == 0 {
		return ""
	}
	return ". The two Deployments differ in " + strings.Join(v.obs.Drift, ", ")
}

// startTime is the time as it survives a record.
func (v *view) startTime() time.Time { return v.now.UTC().Truncate(time.Millisecond) }

// begin puts a plan in flight.
func (p *pass) begin(plan record.Plan, cause string) {
	p.state.Handover = &machine.Handover{Plan: plan}
	for _, slot := range p.slots {
		p.state.Handover.NoteCount(slot.Name, slot.Spec)
	}
	p.take(p.flight().try(cause))
}

// planAtRest lists the few writes of a workload with no handover: all of them clean up.
func (p *pass) planAtRest() {
	if p.heldAtRest() && p.abortHoldIsObsolete() && !p.tooManyReverts() {
		p.write(machine.SetAnnotation(p.obs.HoldOn, keys.Hold, ""))
	}
	if p.state.Phase == machine.Steady {
		p.write(p.wakeFromZeroWrites()...)
		p.write(p.emptyIdleSlotWrites()...)
	}
	p.write(p.leftoverWrites()...)
	if due, _ := p.due(); due == nil && !p.heldAtRest() {
		p.clearRequest()
	}
}

// emptyIdleSlotWrites take away the replicas that a manifest has given the idle slot, whose version nobody
// has asked for. A count from `kubectl scale` is someone's choice, and pods that stand in for missing ones stay.
func (v *view) emptyIdleSlotWrites() []machine.Action {
	active, idle := v.pair(v.state.Active)
	switch {
	case !v.obs.KeepIdleEmpty, v.state.Active == "", idle.Spec == 0, idle.ViaScale, v.state.Cleanups.UsedUp():
		return nil
	case active.Spec == 0, !active.complete(), v.serviceOnlyOn(idle) != "", v.hasAllTraffic(idle):
		return nil
	}
	return []machine.Action{{Object: idle.Object, Scale: &machine.Scale{From: idle.Spec}, UndoesWriter: cmp.Or(idle.Writer, machine.UnknownWriter)}}
}
