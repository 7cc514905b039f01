package autoscaler

import (
	"cmp"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// Reverter names the writer whose edit a patch would undo, or is empty. last is the record of our last write, and next that of the patch.
func (a Autoscaler) Reverter(last record.Undo, patch machine.Patch, next record.Undo) string {
	disabled := a.DisabledBy(last)
	switch {
	case last.Aim != a.Target && patch.Target != a.Target:
		return cmp.Or(a.Writers.Target, a.Writer, machine.UnknownWriter)
	case last.Floor != 0 && a.Min != last.Floor && next.Floor != 0:
		return cmp.Or(a.Writers.Min, a.Writer, machine.UnknownWriter)
	case last.AddedBehavior && next.AddedBehavior && a.ScaleDown == "",
		last.Idle != nil && patch.DropIdle,
		last.ScaleUp != nil && next.ScaleUp != nil && !disabled.Up,
		last.ScaleDown != nil && next.ScaleDown != nil && !disabled.Down:
		return cmp.Or(a.Writer, machine.UnknownWriter)
	}
	return ""
}

// Reverted says that something that we wrote is no longer there.
func (a Autoscaler) Reverted(last record.Undo) bool {
	last.Aim = a.Target
	return a.Reverter(last, machine.Patch{Target: a.Target, DropIdle: a.Idle != nil}, last) != ""
}

// FieldsToIgnore lists what a GitOps tool has to leave alone on an autoscaler of some kind.
func FieldsToIgnore(kind machine.Kind, by Claimant) string {
	switch {
	case kind == machine.KindScaledObject && by == ByHandover:
		return "/spec/scaleTargetRef/name, /spec/minReplicaCount, /spec/idleReplicaCount and the annotation autoscaling.keda.sh/paused"
	case kind == machine.KindScaledObject:
		return "/spec/advanced/horizontalPodAutoscalerConfig/behavior and /spec/minReplicaCount"
	case by == ByHandover:
		return "/spec/behavior, /spec/minReplicas and /spec/scaleTargetRef/name"
	}
	return "/spec/behavior and /spec/minReplicas"
}
