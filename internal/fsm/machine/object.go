package machine

import "time"

// Title names it in a message.
func (o Object) Title() string {
	if o.Kind == KindAutoscaler {
		return "HPA " + o.Name
	}
	return string(o.Kind) + " " + o.Name
}

// Argument names an autoscaler to a command.
func (o Object) Argument() string {
	if o.Kind == KindScaledObject {
		return "scaledobject/" + o.Name
	}
	return "hpa/" + o.Name
}

// Kind is a kind of object that Handover writes to.
type Kind string

// The kinds of object in a workload.
const (
	KindSlot         Kind = "Deployment"
	KindAutoscaler   Kind = "HorizontalPodAutoscaler"
	KindScaledObject Kind = "ScaledObject"
	KindReplicaSet   Kind = "ReplicaSet"
	KindService      Kind = "Service"
	KindOwner        Kind = "Owner"
)

// Object names one object of a workload, as it was read.
type Object struct {
	Kind    Kind
	Name    string
	UID     string
	Version string
}

// Trouble is why a slot's pods do not come, or do not go, as far as the caller knows.
type Trouble struct {
	// Cause is a word such as ImagePull, and Next a command that shows more.
	Cause, Message, Next string
	// Hard says that waiting will not cure it.
	Hard  bool
	Since time.Time
}

// Restart is the end of a container that is meant to keep running.
type Restart struct {
	At             time.Time
	Pod, Container string
	ExitCode       int32
}
