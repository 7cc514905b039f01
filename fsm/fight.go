package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// fightTruce is the shortest wait before a new try.
const fightTruce = time.Minute

func (v *view) outOfAnswers() bool { return v.state.Fight.UsedUp() }

// inFight says that we have given way to another writer.
func (v *view) inFight() bool { return v.stalledBy(PauseReverted, ReplicasReverted, ServiceReverted) }

// countAnswer is for an answer that is more than one write. [State.Did] counts the others.
func (p *pass) countAnswer() { p.state.Fight = p.state.Fight.OneMore(p.now) }

// whoseCountItUndoes names the writer that a new count for a slot would answer.
func (f flight) whoseCountItUndoes(s *slot, count int32) string {
	left, twin := f.Left[s.Name], f.twin(s)
	lowersRaised, raisesLowered := s.Spec > left && count < s.Spec, s.Spec < left && count > s.Spec
	refillsOldSlot := s.Name == f.Plan.From && count > s.Spec && f.Park == nil
	switch {
	case s.Writer != "" && (lowersRaised || raisesLowered):
		return s.Writer
	case refillsOldSlot && (twin.Spec != f.Left[twin.Name] || twin.pods.Leaving() > 0):
		// A refill here makes up for what was done there.
		return twin.Writer
	}
	return ""
}

// whoseEditItUndoes names the writer that a patch of an autoscaler would answer.
func (f flight) whoseEditItUndoes(a *autoscaler, want placement, aim Aim, next Undo) string {
	last, known := f.lastUndo(a)
	target, _ := f.pair(a.Slot())
	// At a standstill, an HPA is paused again only because someone refilled its slot.
	pausesAgain := f.Park != nil && want.slot == "" && !a.paused()
	switch reverter := a.Reverter(last, aim, next); {
	case !known:
		return ""
	case reverter != "":
		return reverter
	case !a.record.own:
		return cmp.Or(a.Writer, unknownWriter)
	case pausesAgain && !last.Resumed && target.Spec > f.Left[target.Name]:
		return target.Writer
	}
	return ""
}

// holdBackFights drops the answers of a handover that stands still. One that moves stalls first.
func (p *pass) holdBackFights() {
	if p.inFlight() && p.state.Handover.Park != nil && p.outOfAnswers() {
		p.dropAnswers()
	}
}

// dropAnswers keeps out of a fight, but never by leaving an HPA paused or altered.
func (p *pass) dropAnswers() {
	p.out.Actions = slices.DeleteFunc(p.out.Actions, func(action Action) bool { return action.Answers != "" && !p.givesBack(action) })
}

func (v *view) givesBack(action Action) bool {
	if action.Aim == nil {
		return false
	}
	a := v.findAutoscaler(func(a *autoscaler) bool { return a.UID == action.Object.UID })
	if action.Aim.Pauses() || a.paused() {
		return !action.Aim.Pauses()
	}
	record, _ := ParseRecord(action.Aim.Record)
	return v.altered(a) && !alters(record.Undo)
}

// alters says that a record has more to put back than the target.
func alters(u *Undo) bool {
	if u == nil {
		return false
	}
	bounds := u.Floor != 0 || u.Cap != 0 || u.Idle != nil
	return bounds || u.ScaleDown != nil || u.AddedBehavior
}

// oneAnswerTooMany is the stall of a handover whose next write would go on with a fight.
func (v *view) oneAnswerTooMany(writes []Action) *Stall {
	if !v.outOfAnswers() {
		return nil
	}
	for _, kind := range []Kind{KindAutoscaler, KindScaledObject, KindService, KindSlot} {
		if i := slices.IndexFunc(writes, func(a Action) bool { return a.Answers != "" && a.Object.Kind == kind }); i >= 0 {
			return new(v.lostFight(kind, writes[i].Answers))
		}
	}
	return nil
}

func (v *view) lostFight(kind Kind, writer string) Stall {
	writer = cmp.Or(writer, unknownWriter)
	switch kind {
	case KindService:
		return Stall{Reason: ServiceReverted, Message: writer + " keeps undoing Handover's switch of the Service", Next: "have it ignore /spec/selector of the Service"}
	case KindScaledObject:
		return Stall{Reason: PauseReverted, Message: writer + " keeps undoing Handover's changes to the ScaledObject",
			Next: "have it ignore " + FieldsToIgnore(kind, ByHandover) + " of the ScaledObject"}
	case KindAutoscaler:
		return Stall{Reason: PauseReverted, Message: fmt.Sprintf("%s keeps undoing Handover's changes to the HPA", writer),
			Next: "have it ignore " + FieldsToIgnore(kind, ByHandover) + " of the HPA (Argo CD: ignoreDifferences with RespectIgnoreDifferences=true; Flux: spec.ignore)"}
	}
	return Stall{Reason: ReplicasReverted, Message: fmt.Sprintf("%s keeps undoing Handover's changes to the replicas", writer),
		Next: "remove replicas from its manifests, or have it ignore /spec/replicas of both Deployments"}
}
