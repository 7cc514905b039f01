package kube

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// PodReport is what a pod says of itself.
type PodReport struct {
	Meta
	// Owner is the [OwnerKey] of the object whose rollout it belongs to.
	Owner string
	// Revision stands for its template: its ReplicaSet, its StatefulSet's revision, the generation of its DaemonSet's template, or its Job's UID.
	Revision string
	// Images is sorted, with a space between each two.
	Images  string
	Created time.Time
	Ready   bool
	// ReadyChanged is when it last turned ready, or not ready. For a leftover it is when it ended.
	ReadyChanged time.Time
	// Unprobed says that a container has no readiness probe, so that it is ready as soon as it has started.
	Unprobed bool
	// Phase is empty if only the pod's metadata was read. Failure is why its node has ended it, such as Evicted.
	Phase corev1.PodPhase
	Failure
	// Detail is nil for a pod that is ready, stays, and has had no restart, and for a leftover other than the failed pod of a Job.
	Detail *PodDetail
}

// Terminating says that it has been deleted.
func (p *PodReport) Terminating() bool { return p.Detail != nil && !p.Detail.GraceEnds.IsZero() }

// Ended says that the pod will run no more.
func (p *PodReport) Ended() bool {
	return p.Phase == corev1.PodFailed || p.Phase == corev1.PodSucceeded
}

// Leftover says that the pod has ended and is not being deleted. Kubernetes keeps such pods,
// often by the thousand. They take up no room.
func (p *PodReport) Leftover() bool { return p.Ended() && !p.Terminating() }

// PodDetail is what may explain a pod that does not come, or does not go.
type PodDetail struct {
	// GraceEnds is set on a terminating pod.
	GraceEnds  time.Time
	Finalizers string

	// Node is where it runs. For a DaemonSet's pod that has none, WantedNode is where it has to.
	Node, WantedNode string
	// Claims are the names of its PersistentVolumeClaims, with a space between each two.
	Claims string
	// Unscheduled is the scheduler's word on a pod that it has not placed.
	Unscheduled      Failure
	UnscheduledSince time.Time
	// Nominated says that the scheduler is clearing a node for it.
	Nominated bool
	// Solitary says that it may not run beside a pod with its own labels.
	Solitary bool

	Started, Initialized time.Time
	// HasSandbox says that the kubelet has reported its volumes and its network as set up.
	HasSandbox bool
	// Containers has those that are not ready or have restarted, in the order of their start.
	Containers []ContainerReport
	// ShutGate is a readiness gate that alone keeps it from being ready, since ContainersReady.
	ShutGate        Failure
	ContainersReady time.Time
}

// ContainerReport is the status of one container.
type ContainerReport struct {
	Name, MemoryLimit string
	// Init is false for a sidecar, which is expected to keep running.
	Init, Ready bool
	Restarts    int32
	Waiting     Failure
	// Running is when it started, if it runs.
	Running time.Time
	// Exit is the end of its latest run that has ended. Stopped says that the kubelet still gives that as its present state.
	Exit    Exit
	Stopped bool
}

// Exit is how a container's run ended.
type Exit struct {
	Failure
	Code           int32
	Started, Ended time.Time
}

// UnknownExit is the code of a run that the kubelet no longer reports, as when it has removed that container. Only its end is known, roughly.
const UnknownExit = -1
