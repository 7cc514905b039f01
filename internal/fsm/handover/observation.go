package handover

import (
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
)

// Observation is one workload as it stands in the cluster.
type Observation struct {
	// Namespace and Workload name it in messages.
	Namespace, Workload string
	// Coordinator is the name under which the caller writes records.
	Coordinator string
	// Lease is the namespace of its Lease, which tells it from another install of the same name.
	Lease string
	// Slots are in listed order. The second has no name while the workload
	// has only one Deployment.
	Slots       [2]Slot
	Autoscalers []autoscaler.Autoscaler
	Settings    machine.Settings
	// Traffic is nil unless a Service is to be switched.
	Traffic *Traffic
	// Check is the latest result of a step's query, and Load that of a [machine.Measurement].
	Check steps.Check
	Load  machine.Load

	// Named is the declared or owner-named active slot, if there is one.
	Named string
	// NameUnclear says that a declaration or an owner should name the active slot,
	// and does not: images decide nothing meanwhile.
	NameUnclear bool
	Owner       *Owner
	// Hold is the text of the hold annotation, and empty without one. HoldOn carries it.
	Hold    string
	HoldOn  machine.Object
	Request Request
	// Statements say who asked for what lately, oldest first.
	Statements []record.Statement
	// Drift names the fields in which the slots' templates differ, as far as that is known.
	Drift []string
	// KeepIdleEmpty says that the replicas in a slot's manifest are those of the whole workload, as after `handover init`.
	KeepIdleEmpty bool
	// NoRoom says that as many other handovers are in flight as may be.
	NoRoom bool
	// Unfit is a fault in how the workload is described. It keeps a handover
	// from starting, but one in flight goes on.
	Unfit *machine.Stall
	// Released says that nothing names the workload any longer.
	Released bool

	// Adopt says that another process may have worked on the workload since
	// the state was stored, so the record in the cluster wins. Without it, a
	// record that the state does not know is a leftover or a forgery.
	Adopt bool
	// AfterGap says that this is the first look since the state was loaded.
	AfterGap bool
	// WriteError is why the last write failed, if it did.
	WriteError string
	// ReadError is why pods, ReplicaSets or the Service are known only from a cache.
	// No replicas are moved meanwhile, but deadlines run and autoscaling comes back.
	ReadError string
}

// Slot is one of a workload's two Deployments.
type Slot struct {
	machine.Object
	Missing bool
	Paused  bool
	Spec    int32
	// UpdateSurge is how many pods beyond Spec its own rolling update may have.
	UpdateSurge machine.Amount
	// SelectsTwin says that its selector also matches the other slot's pods.
	SelectsTwin bool

	// Observed says that the status below answers the current spec.
	Observed                            bool
	Replicas, Updated, Ready, Available int32
	// Pods counts those that have not ended, the Terminating ones included.
	Pods, Terminating int32
	// Lagging says that a ReplicaSet has yet to act on the spec, though the
	// Deployment is Observed. It is needed only of a slot that is [machine.State.MayGetLatePods].
	Lagging bool
	// Refusal is the API server's reason for refusing new pods.
	Refusal string
	Trouble machine.Trouble
	// Restart is the latest in the pods of its template. RestartsUnknown says that those have not been looked at yet.
	Restart         machine.Restart
	RestartsUnknown bool

	Images []string
	// Template is a fingerprint of the pod template.
	Template string
	Release  Release
	// Service names one Service that selects the slot's pods.
	Service string

	// Writer is the field manager that last set spec.replicas, unless we did.
	Writer string
	// ViaScale says that Writer went through /scale, as an autoscaler does.
	ViaScale bool
	// Ours says that we own a field of the Deployment.
	Ours bool
	// Record is the text of the undo record, if the slot carries one.
	Record string
	// Rejected is the text of the annotation that [Slot.Rejection] reads.
	Rejected string
	// History is the text of the annotation that [Observation.History] reads.
	History string
}

// Release describes the ReplicaSet of a slot's current template.
type Release struct {
	Created  time.Time
	Revision int64
	// HasRun says that the ReplicaSet was scaled after it was made.
	HasRun bool
	// Reused says that the slot has come back to it from a later template.
	Reused bool
}

// Owner is the operator's object that names the active slot.
type Owner struct {
	machine.Object
	// Rolling says that the operator regards a rollout as unfinished.
	Rolling bool
	// Scales says that the operator refills the active slot, and may empty
	// the other one, by itself.
	Scales bool
	// Strips says that the operator removes foreign annotations from the slots.
	Strips bool
	// NudgeKey is the annotation that wakes the operator, and Nudge its value.
	NudgeKey, Nudge string
}

// LacksPods says that fewer pods were counted than the status has ready, as by a
// cache that lags. Too high a count can delay a write, and leaves it to the status
// to tell of a pod that was evicted.
func (s Slot) LacksPods() bool { return s.Pods-s.Terminating < min(s.Ready, s.Spec) }

// Marked says that some object is paused or carries a record.
func (o Observation) Marked() bool {
	return o.Slots[0].Record != "" || o.Slots[1].Record != "" || slices.ContainsFunc(o.Autoscalers, autoscaler.Autoscaler.InHandover)
}
