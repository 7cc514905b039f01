package status

import (
	"cmp"
	"time"
)

// RolloutState is how a rollout stands.
type RolloutState string

// The states.
const (
	// Rolling is advancing, or waiting for something that has not lasted long enough to count.
	Rolling RolloutState = "rolling"
	// RolloutPaused waits for its user: it is paused, or has a partition or OnDelete.
	RolloutPaused RolloutState = "paused"
	// Stuck has a cause that has lasted.
	Stuck RolloutState = "stuck"
	// Short has ended its rollout, and lacks pods that it had.
	Short RolloutState = "short"
	// Complete is at rest, and is listed only where one object was asked for.
	Complete RolloutState = "complete"
)

// Rollout is one Deployment, StatefulSet or DaemonSet that is replacing its pods or lacks some, or a Job that has not succeeded.
type Rollout struct {
	Namespace string       `json:"namespace"`
	Kind      string       `json:"kind"`
	Name      string       `json:"name"`
	State     RolloutState `json:"state"`
	// Workload is set for a slot, and for an object that is protected or paused by hand.
	Workload string `json:"workload,omitempty"`
	// Since is when it began.
	Since time.Time `json:"since,omitzero"`
	// From has the images of the pods that are being replaced, and To those of the template.
	From []string `json:"from,omitempty"`
	To   []string `json:"to"`
	// For a Job, Desired counts completions and Available the pods that have succeeded.
	Desired   int32 `json:"desired"`
	Current   int32 `json:"current"`
	Updated   int32 `json:"updated"`
	Available int32 `json:"available"`
	// Problems has one entry for each cause. The first is the one that makes it stuck, or would.
	Problems []Problem `json:"problems,omitempty"`
}

// Problem is why some pods of a rollout do not come, or do not go.
type Problem struct {
	// Cause is one of a fixed set, such as ImagePull, and so is fit for a label.
	Cause string `json:"cause"`
	// Hard says that waiting will not cure it.
	Hard bool `json:"hard,omitempty"`
	// Final says that it is certain already, so that the rollout is stuck with no patience.
	Final bool `json:"final,omitempty"`
	// Pods counts those with this cause. Pod and Container name one of them.
	Pods      int32  `json:"pods,omitempty"`
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`
	// Message is a whole sentence, with Kubernetes' own words in it. It is bounded.
	Message string `json:"message"`
	// Next is the command that helps. Where that changes something, Look is one that only shows more.
	Next string `json:"next"`
	Look string `json:"look,omitempty"`
	// Log names the run of Container whose log may explain it, if any may.
	Log   LogRun    `json:"log,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Keywords are what kubectl shows for such pods, for the page's search.
	Keywords string `json:"-"`
}

// LogRun is one run of a container.
type LogRun string

// The runs whose logs a node keeps.
const (
	CurrentRun  LogRun = "current"
	PreviousRun LogRun = "previous"
)

// CompareRollouts orders rollouts by the labels of their metrics.
func CompareRollouts(a, b Rollout) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}
