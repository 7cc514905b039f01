package canary

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
)

// Observation is one Deployment and its ReplicaSets. Those must not have been read before it.
type Observation struct {
	// Namespace and Workload name it in messages. Coordinator is empty for a command.
	Namespace, Workload, Coordinator string
	// Deployment is nil if it is gone.
	Deployment *Deployment
	Sets       []ReplicaSet
	// Wanted says that its user wants its rollouts guarded.
	Wanted bool
	// Of Settings it reads Steps, StepsMark, RollBackOnStall, ProgressDeadline, Patience, Probation and WarmUp.
	Settings machine.Settings
	// Trouble and Restart are of the pods of its template. PodsUnknown says that nobody has looked at those yet.
	Trouble     machine.Trouble
	Restart     machine.Restart
	PodsUnknown bool
	Check       steps.Check
	Statements  []record.Statement
	// Restore, unless it is nil, gives the Deployment back.
	Restore *Restore
	// Adopt says that another process may have been at work.
	Adopt      bool
	WriteError string
}

// Restore is `handover restore`. Hold is what it leaves, so that a running coordinator does not begin again, or empty.
type Restore struct{ Hold string }

// Deployment is the guarded one.
type Deployment struct {
	machine.Object
	Generation int64
	Revision   record.Revision
	Replicas   int32
	// Observed says that its controller has acted on this generation.
	Observed bool
	Levers   record.Levers
	// Writer is who else has last written to its spec. StatesStrategy says that Helm or kubectl applies both amounts of the strategy server-side.
	Writer         string
	StatesStrategy bool
	// BlocksApply says that we own a field, on which a server-side apply would conflict.
	BlocksApply bool
	// Annotations has those under handover.dev/.
	Annotations map[string]string
}

// ReplicaSet is one that the Deployment controls.
type ReplicaSet struct {
	machine.Object
	Revision record.Revision
	Created  time.Time
	// Number is that of its latest turn, as `kubectl rollout history` shows it.
	Number int64
	// Reused says that its Deployment has come back to it from a later one.
	Reused                           bool
	Spec, Ready, Available, MinReady int32
	// SizedFor is the Deployment's count when its controller last scaled this one.
	SizedFor int32
	// Record is the copy that the Deployment's controller made while this one was the newest.
	Record string
}

// ready leaves out the pods that are about to be deleted.
func (s ReplicaSet) ready() int32 { return min(s.Ready, s.Spec) }

// Surge is how many pods beyond n some levers allow, as Kubernetes reckons it.
func Surge(l record.Levers, n int32) int32 { return amountOf(l.MaxSurge).Of(n, math.Ceil) }

// Unavailable is how many of n pods they let go first.
func Unavailable(l record.Levers, n int32) int32 {
	pods := amountOf(l.MaxUnavailable).Of(n, math.Floor)
	if Surge(l, n) == 0 {
		return max(1, pods)
	}
	return pods
}

func amountOf(text string) machine.Amount {
	number, percent := strings.CutSuffix(text, "%")
	value, _ := strconv.ParseInt(number, 10, 32) // the API server has checked it
	return machine.Amount{Value: int32(value), Percent: percent}
}
