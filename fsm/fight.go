package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	// fightAnswers is how many reverts are answered before we stop.
	fightAnswers = 3
	// fightTruce is the shortest wait before a new try.
	fightTruce = time.Minute
	// fightMemory is how long a revert counts.
	fightMemory = 5 * time.Minute

	unknownWriter = "another writer"
)

// Fight counts the writes of ours that answered another writer's.
type Fight struct{ Tries }

func (v *view) fightEnds() time.Time { return v.state.Fight.Last.Add(fightMemory) }

func (v *view) outOfAnswers() bool { return v.state.Fight.Count >= fightAnswers }

// inFight says that we have given way to another writer.
func (v *view) inFight() bool { return v.stalledBy(PauseReverted, ReplicasReverted, ServiceReverted) }

func (p *pass) expireFight() {
	if p.state.Fight.Count > 0 && p.passed(p.fightEnds()) {
		p.state.Fight = Fight{}
	}
}

// countAnswer is for an answer that is more than one write. [State.Did] counts the others.
func (p *pass) countAnswer() { p.state.Fight.Tries = p.state.Fight.oneMore(p.now) }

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
	target, _ := f.pair(a.slot())
	// At a standstill, an HPA is paused again only because someone refilled its slot.
	pausesAgain := f.Park != nil && want.slot == "" && !a.paused()
	switch {
	case !known:
		return ""
	case last.Aim != a.Target && aim.Target != a.Target:
		return cmp.Or(a.Writers.Target, a.Writer, unknownWriter)
	case last.Floor != 0 && a.Min != last.Floor && next.Floor != 0:
		return cmp.Or(a.Writers.Min, a.Writer, unknownWriter)
	case !a.record.own,
		last.AddedBehavior && next.AddedBehavior && a.ScaleDown == "",
		last.Idle != nil && aim.DropIdle,
		last.ScaleUp != nil && next.ScaleUp != nil && !a.frozen:
		return cmp.Or(a.Writer, unknownWriter)
	case pausesAgain && !last.Resumed:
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
	if pauses(*action.Aim) || a.paused() {
		return !pauses(*action.Aim)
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
			Next: "have it ignore /spec/scaleTargetRef/name, /spec/minReplicaCount, /spec/idleReplicaCount and the annotation autoscaling.keda.sh/paused of the ScaledObject"}
	case KindAutoscaler:
		return Stall{Reason: PauseReverted, Message: fmt.Sprintf("%s keeps undoing Handover's changes to the HPA", writer),
			Next: "have it ignore /spec/behavior, /spec/minReplicas and /spec/scaleTargetRef/name of the HPA (Argo CD: ignoreDifferences with RespectIgnoreDifferences=true; Flux: spec.ignore)"}
	}
	return Stall{Reason: ReplicasReverted, Message: fmt.Sprintf("%s keeps undoing Handover's changes to the replicas", writer),
		Next: "remove replicas from its manifests, or have it ignore /spec/replicas of both Deployments"}
}
