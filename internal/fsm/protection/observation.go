package protection

import (
	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// Observation is one autoscaler and its target, as they stand in the cluster.
type Observation struct {
	// Namespace and Name name it in messages.
	Namespace, Name string
	// Coordinator is empty for a command.
	Coordinator string
	// Autoscaler is nil if it is gone.
	Autoscaler *autoscaler.Autoscaler
	Target     Target
	// Protect says that its user wants rollouts protected.
	Protect bool
	// Of Settings it reads WarmUp, Settle, ProgressDeadline and Patience.
	Settings machine.Settings
	// Load is the latest measurement since the state asked for them by being Protecting.
	Load machine.Load
	// Restore ends everything at once, as `handover restore` does.
	Restore bool
	// Adopt says that another process may have been at work, so the record in the cluster wins.
	Adopt      bool
	WriteError string
}

// Target is the Deployment or StatefulSet that an autoscaler scales.
type Target struct {
	// Kind is empty if it does not exist, or is something else.
	Kind, Name, UID string
	// Template is a fingerprint of the pod template.
	Template string
	// Observed says that the counts below answer the current spec.
	Observed bool
	// Replacing says that old pods are left, and that its controller will replace them.
	Replacing bool
	// Waiting says that its user decides when its pods are replaced.
	Waiting bool
	// Updated counts the pods of the current template, Old the others, and Ready the available ones of both.
	Spec, Updated, Old, Ready int32
	Trouble                   machine.Trouble
}

// surelyReady is how many new pods are ready even if all the old ones are.
func (t Target) surelyReady() int32 { return max(0, t.Ready-t.Old) }

// advance grows with each new pod that turns ready. The status does not count those, so it adds the
// fewest that there can be, which grows while old pods work, and the most, which grows while they do not.
func (t Target) advance() int32 { return t.surelyReady() + min(t.Updated, t.Ready) }

// replacementAfter returns what is known with another look, and whether that shows a new pod.
func replacementAfter(r machine.Replacement, t Target) (next machine.Replacement, newPod bool) {
	switch {
	case !t.Observed:
		return r, false
	case t.Kind != "statefulset", !t.Waiting:
		return machine.Replacement{}, false
	case t.Old > 0, r.Pending && t.Updated < t.Spec:
		next = machine.Replacement{Pending: true, Updated: t.Updated}
	}
	return next, r.Pending && t.Updated > r.Updated
}
