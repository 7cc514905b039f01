package guard

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
)

// View is one namespace.
type View struct {
	Namespace string
	HPAs      []*kube.HPA
	Services  []*kube.Service
	// Objects lacks a kind that cannot be read, of which nothing may be concluded.
	Objects map[schema.GroupKind][]*kube.ScaleInfo
	// Unread says why, for each kind of a parking tool that is installed and cannot be read.
	Unread map[schema.GroupKind]error
	// Rollouts are those that an operator has yet to end, though the replicas have moved.
	Rollouts []Rollout
	// Invalid are findings on settings. A coordinator has only those on objects that are no workload, which report their own.
	Invalid []status.Finding
	// Slots holds, by name, the Deployments that are known to belong to a workload.
	Slots map[string]Slot
	// Repair is guards.repair of the config.
	Repair []config.Repairable
	// Fights and Churns are what a History has seen.
	Fights []Fight
	Churns []Churn
	// Manifests is empty unless the view is of files.
	Manifests []Manifest
}

// Slot says how a Deployment belongs to a workload.
type Slot struct {
	// Workload is empty unless a label, a rule or a profile names it.
	Workload string
	// MilvusPair is set whether or not the profile is on.
	MilvusPair string
}

// Manifest is what only the text of an object shows.
type Manifest struct {
	Object kube.Ref
	Place
	// ReplicasLine is 0 unless its author set spec.replicas, to Replicas.
	ReplicasLine int
	Replicas     int32
	Quantities   []Quantity
	// Utilizations are an HPA's. Containers are those of a pod template that an HPA counts.
	Utilizations []Utilization
	Containers   []Container
	// Requests are those of a whole pod, or those that a LimitRange gives each container.
	Requests []string
}

// Quantity is a metric's target: as it is written, as a client sends it, and as the server stores it.
type Quantity struct {
	Field                 string
	Line                  int
	Written, Sent, Stored string
}
