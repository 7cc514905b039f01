package handover

import (
	"cmp"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// revertBackoff is the shortest wait before a write that was undone is tried again.
const revertBackoff = time.Minute

func (v *view) tooManyReverts() bool { return v.state.Reverts.UsedUp() }

// stalledByReverts says that we have stopped because another writer keeps undoing our writes.
func (v *view) stalledByReverts() bool {
	return v.stalledBy(machine.PauseReverted, machine.ReplicasReverted, machine.ServiceReverted)
}

// noteAsked is for a direction that someone has given. What was reverted before is not held against it.
func (p *pass) noteAsked() {
	p.state.Handover.AskedAt = p.now
	p.state.ForgetReverts()
}

// writerUndoneByScale names the writer whose count a new count for a slot would undo.
func (f flight) writerUndoneByScale(s *slot, count int32) string {
	left, twin := f.LastCounts[s.Name], f.twin(s)
	lowersRaised, raisesLowered := s.Spec > left && count < s.Spec, s.Spec < left && count > s.Spec
	refillsOldSlot := s.Name == f.Plan.From && count > s.Spec && f.Standstill == nil
	switch {
	case s.Writer != "" && (lowersRaised || raisesLowered):
		return s.Writer
	case refillsOldSlot && (twin.Spec != f.LastCounts[twin.Name] || twin.pods.Leaving() > 0):
		// A refill here makes up for what was done there.
		return twin.Writer
	}
	return ""
}

// writerUndoneByPatch names the writer whose edit a patch of an autoscaler would undo.
func (f flight) writerUndoneByPatch(a *scaler, want placement, aim machine.Patch, next record.Undo) string {
	last, known := f.lastUndo(a)
	target, _ := f.pair(a.Slot())
	// At a standstill, an HPA is paused again only because someone refilled its slot.
	pausesAgain := f.Standstill != nil && want.slot == "" && !a.paused()
	switch reverter := a.Reverter(last, aim, next); {
	case !known:
		return ""
	case reverter != "":
		return reverter
	case !a.record.own:
		return cmp.Or(a.Writer, machine.UnknownWriter)
	case pausesAgain && !last.Resumed && target.Spec > f.LastCounts[target.Name]:
		return target.Writer
	}
	return ""
}

// stopRepeatingWrites keeps a handover that stands still from undoing another writer without end. One that moves stalls first.
func (p *pass) stopRepeatingWrites() {
	if p.inFlight() && p.state.Handover.Standstill != nil && p.tooManyReverts() {
		p.dropRepeatedWrites()
	}
}

// dropRepeatedWrites drops the writes that would undo another writer again, except those that give an HPA back.
func (p *pass) dropRepeatedWrites() {
	p.out.Actions = slices.DeleteFunc(p.out.Actions, func(action machine.Action) bool { return action.UndoesWriter != "" && !p.givesBack(action) })
}

func (v *view) givesBack(action machine.Action) bool {
	if action.Patch == nil {
		return false
	}
	a := v.findAutoscaler(func(a *scaler) bool { return a.UID == action.Object.UID })
	if action.Patch.Pauses() || a.paused() {
		return !action.Patch.Pauses()
	}
	record, _ := record.Parse(action.Patch.Record)
	return v.altered(a) && !alters(record.Undo)
}

// alters says that a record has more to put back than the target.
func alters(u *record.Undo) bool {
	if u == nil {
		return false
	}
	bounds := u.Floor != 0 || u.LoweredMaximum() || u.Idle != nil
	return bounds || u.ScaleDown != nil || u.AddedBehavior
}

// revertStallFor is the stall of a handover whose next write would undo another writer once too often.
func (v *view) revertStallFor(writes []machine.Action) *machine.Stall {
	if !v.tooManyReverts() {
		return nil
	}
	for _, kind := range []machine.Kind{machine.KindAutoscaler, machine.KindScaledObject, machine.KindService, machine.KindSlot} {
		if i := slices.IndexFunc(writes, func(a machine.Action) bool { return a.UndoesWriter != "" && a.Object.Kind == kind }); i >= 0 {
			return new(v.revertedStall(kind, writes[i].UndoesWriter))
		}
	}
	return nil
}

func (v *view) revertedStall(kind machine.Kind, writer string) machine.Stall {
	writer = cmp.Or(writer, machine.UnknownWriter)
	stall := func(reason machine.Reason, what, fix string) machine.Stall {
		return machine.Stall{Reason: reason, Message: writer + " keeps undoing Handover's " + what, Next: fix + v.thenRetry()}
	}
	const ignore = "make it ignore "
	switch kind {
	case machine.KindService:
		return stall(machine.ServiceReverted, "switch of the Service", ignore+"/spec/selector of the Service")
	case machine.KindScaledObject:
		return stall(machine.PauseReverted, "changes to the ScaledObject", ignore+autoscaler.FieldsToIgnore(kind, autoscaler.ByHandover)+" of the ScaledObject")
	case machine.KindAutoscaler:
		return stall(machine.PauseReverted, "changes to the HPA",
			ignore+autoscaler.FieldsToIgnore(kind, autoscaler.ByHandover)+" of the HPA (Argo CD: ignoreDifferences with RespectIgnoreDifferences=true; Flux: spec.ignore)")
	}
	return stall(machine.ReplicasReverted, "changes to the replicas", "remove /spec/replicas of both Deployments from the manifests that it applies")
}
