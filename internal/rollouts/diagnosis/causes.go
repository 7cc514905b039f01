package diagnosis

import (
	"maps"
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// The causes. docs/diagnose.md explains them.
const (
	ImagePull     = "ImagePull"
	Pulling       = "Pulling"
	CrashLoop     = "CrashLoop"
	OutOfMemory   = "OutOfMemory"
	BadConfig     = "BadConfig"
	Refused       = "Refused"
	Unschedulable = "Unschedulable"
	VolumeMount   = "VolumeMount"
	Sandbox       = "Sandbox"
	InitWaiting   = "InitWaiting"
	PodRejected   = "PodRejected"
	ProbeFailing  = "ProbeFailing"
	ReadinessGate = "ReadinessGate"
	Terminating   = "Terminating"
	JobFailed     = "JobFailed"
	Unknown       = "Unknown"
)

// keywords has each cause, with what kubectl shows for it. People paste that into the page's search.
var keywords = map[string]string{
	ImagePull:     "ImagePullBackOff ErrImagePull ErrImageNeverPull InvalidImageName",
	Pulling:       "ContainerCreating",
	CrashLoop:     "CrashLoopBackOff RunContainerError StartError PostStartHookError",
	OutOfMemory:   "OOMKilled CrashLoopBackOff",
	BadConfig:     "CreateContainerConfigError CreateContainerError",
	Refused:       "FailedCreate ReplicaFailure",
	Unschedulable: "Pending FailedScheduling",
	VolumeMount:   "Pending ContainerCreating FailedMount FailedAttachVolume",
	Sandbox:       "ContainerCreating FailedCreatePodSandBox NetworkNotReady",
	InitWaiting:   "PodInitializing",
	PodRejected:   "Failed",
	ProbeFailing:  "Unhealthy",
	ReadinessGate: "ReadinessGatesNotReady",
	Terminating:   "",
	JobFailed:     "BackoffLimitExceeded DeadlineExceeded",
	Unknown:       "ProgressDeadlineExceeded",
}

// Causes lists them all.
var Causes = slices.Sorted(maps.Keys(keywords))

// Each check returns a trouble with no cause if it finds nothing.
var (
	// objectChecks look at the rollout as a whole. Each answer counts.
	objectChecks = []func(*inquiry) trouble{(*inquiry).jobFailing, (*inquiry).refused, (*inquiry).rejected, (*inquiry).recreateBlocked}

	// podChecks look at a pod that should serve, and is not ready or has restarted. The first hard answer counts, or else the first.
	podChecks = []func(*inquiry, *kube.PodReport) trouble{
		(*inquiry).unscheduled,
		eachContainer((*inquiry).pullFailing),
		eachContainer((*inquiry).badConfig),
		eachContainer((*inquiry).crashing),
		(*inquiry).shutGate,
		eachContainer((*inquiry).probeFailing),
		eachContainer((*inquiry).initWaiting),
		(*inquiry).creating,
	}
)
