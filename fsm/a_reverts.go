package fsm

import "cmp"

// Reverter names the writer whose edit a patch would undo, or is empty. last is the record of our last write, and next that of the patch.
func (a Autoscaler) Reverter(last Undo, aim Aim, next Undo) string {
	disabled := a.DisabledBy(last)
	switch {
	case last.Aim != a.Target && aim.Target != a.Target:
		return cmp.Or(a.Writers.Target, a.Writer, unknownWriter)
	case last.Floor != 0 && a.Min != last.Floor && next.Floor != 0:
		return cmp.Or(a.Writers.Min, a.Writer, unknownWriter)
	case last.AddedBehavior && next.AddedBehavior && a.ScaleDown == "",
		last.Idle != nil && aim.DropIdle,
		last.ScaleUp != nil && next.ScaleUp != nil && !disabled.Up,
		last.ScaleDown != nil && next.ScaleDown != nil && !disabled.Down:
		return cmp.Or(a.Writer, unknownWriter)
	}
	return ""
}

// Reverted says that something that we wrote is no longer there.
func (a Autoscaler) Reverted(last Undo) bool {
	last.Aim = a.Target
	return a.Reverter(last, Aim{Target: a.Target, DropIdle: a.Idle != nil}, last) != ""
}

// FieldsToIgnore lists what a GitOps tool has to leave alone on an autoscaler of some kind.
func FieldsToIgnore(kind Kind, by Claimant) string {
	switch {
	case kind == KindScaledObject && by == ByHandover:
		return "/spec/scaleTargetRef/name, /spec/minReplicaCount, /spec/idleReplicaCount and the annotation autoscaling.keda.sh/paused"
	case kind == KindScaledObject:
		return "/spec/advanced/horizontalPodAutoscalerConfig/behavior and /spec/minReplicaCount"
	case by == ByHandover:
		return "/spec/behavior, /spec/minReplicas and /spec/scaleTargetRef/name"
	}
	return "/spec/behavior and /spec/minReplicas"
}
