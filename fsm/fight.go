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

func (p *pass) expireFight() {
	if f := p.state.Fight; f.Count > 0 && p.passed(f.Last.Add(fightMemory)) {
		p.state.Fight = Fight{}
	}
}

func (p *pass) exhausted() bool { return p.state.Fight.Count >= fightAnswers }

func (p *pass) fighting() bool {
	stall := p.state.Stall
	return stall != nil && (stall.Reason == PauseReverted || stall.Reason == ReplicasReverted || stall.Reason == ServiceReverted)
}

// scale lists a write of replicas, and notes whose change it undoes.
func (p *pass) scale(slot Slot, count int32) {
	if slot.Missing {
		return
	}
	action := Action{Object: slot.Object, Scale: &Scale{From: slot.Spec, To: count}}
	h := p.state.Handover
	if count < slot.Spec && slot.running() < slot.Spec {
		h.ask(slot.Name, slot.Spec)
	}
	_, twin := p.pair(slot.Name)
	switch left := h.Left[slot.Name]; {
	case slot.Writer != "" && (slot.Spec > left && count < slot.Spec || slot.Spec < left && count > slot.Spec):
		action.Answers = slot.Writer
	case slot.Name == h.Plan.From && count > slot.Spec && h.Park == nil && (twin.Spec != h.Left[twin.Name] || twin.leaving() > 0):
		// A refill here makes up for what was done there.
		action.Answers = twin.Writer
	}
	p.do(action)
}

// fight stalls a handover whose next write would answer one revert too many.
func (p *pass) fight() *Stall {
	if !p.exhausted() {
		return nil
	}
	for _, kind := range []Kind{KindAutoscaler, KindScaledObject, KindService, KindSlot} {
		for _, a := range p.out.Actions {
			if a.Answers != "" && a.Object.Kind == kind {
				stall := p.lostFight(kind, a.Answers)
				return &stall
			}
		}
	}
	return nil
}

func (p *pass) lostFight(kind Kind, writer string) Stall {
	writer = cmp.Or(writer, unknownWriter)
	switch kind {
	case KindService:
		return Stall{Reason: ServiceReverted, Message: writer + " keeps undoing our switch of the Service", Next: "have it ignore /spec/selector of the Service"}
	case KindScaledObject:
		return Stall{Reason: PauseReverted, Message: writer + " keeps undoing our changes to the ScaledObject",
			Next: "have it ignore /spec/scaleTargetRef/name, /spec/minReplicaCount, /spec/idleReplicaCount and the annotation autoscaling.keda.sh/paused of the ScaledObject"}
	case KindAutoscaler:
		fields := "/spec/scaleTargetRef/name and /spec/minReplicas"
		if p.obs.Settings.ScaleUpOnly {
			fields = "/spec/maxReplicas, /spec/behavior, " + fields
		}
		return Stall{Reason: PauseReverted, Message: fmt.Sprintf("%s keeps undoing our changes to the HPA", writer),
			Next: "have it ignore " + fields + " of the HPA (Argo CD: ignoreDifferences with RespectIgnoreDifferences=true; Flux: spec.ignore)"}
	}
	return Stall{Reason: ReplicasReverted, Message: fmt.Sprintf("%s keeps undoing our changes to the replicas", writer),
		Next: "remove replicas from its manifests, or have it ignore /spec/replicas of both Deployments"}
}

// dropAnswers keeps out of a fight, but never by leaving an HPA paused.
func (p *pass) dropAnswers() {
	p.out.Actions = slices.DeleteFunc(p.out.Actions, func(a Action) bool {
		if a.Answers == "" {
			return false
		}
		if a.Aim == nil {
			return true
		}
		i := slices.IndexFunc(p.obs.Autoscalers, func(h Autoscaler) bool { return h.UID == a.Object.UID })
		hpa := p.obs.Autoscalers[i]
		_, pauses := SlotOf(a.Aim.Target)
		record, _ := parse(a.Aim.Record)
		alters := record.Undo != nil && (record.Undo.Floor != 0 || record.Undo.Cap != 0 || record.Undo.ScaleDown != nil || record.Undo.AddedBehavior || record.Undo.Idle != nil)
		return pauses || !hpa.paused() && (alters || !p.altered(hpa))
	})
}
