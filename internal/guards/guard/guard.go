// Package guard names the faults between operators and autoscalers, and works
// out their repairs. It has no client and no clock: a View and the time go in,
// whether they come from a cluster or from files, and Faults come out.
package guard

import (
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// The findings.
const (
	ReplicasOverride     = "ReplicasOverride"
	StuckAtZero          = "StuckAtZero"
	ReplicaFight         = "ReplicaFight"
	ScaleIgnored         = "ScaleIgnored"
	AutoscalerChurn      = "AutoscalerChurn"
	NonCanonicalQuantity = "NonCanonicalQuantity"
	StrandedAutoscaler   = "StrandedAutoscaler"
	DuplicateAutoscalers = "DuplicateAutoscalers"
	AutoscalerBlind      = "AutoscalerBlind"
	AutoscalerAtMaximum  = "AutoscalerAtMaximum"
	AutoscalerFrozen     = "AutoscalerFrozen"
	OverlappingSelectors = "OverlappingSelectors"
	RolloutNotEnded      = "RolloutNotEnded"
)

// Findings lists all that guards report.
var Findings = []string{
	ReplicasOverride, StuckAtZero, ReplicaFight, ScaleIgnored, AutoscalerChurn, NonCanonicalQuantity, StrandedAutoscaler, DuplicateAutoscalers,
	AutoscalerBlind, AutoscalerAtMaximum, AutoscalerFrozen, OverlappingSelectors, RolloutNotEnded, string(machine.InvalidSettings),
}

// guards has one line for each guard. None may take longer than in proportion
// to the view: ten thousand HPAs can share a namespace.
var guards = []func(*indexedView) []Fault{
	knativeOverrides,
	ownerOverrides,
	manifestReplicas,
	stuckAtZero,
	kthenaAtZero,
	replicaFights,
	scaleIgnored,
	autoscalerChurn,
	autoscalersAtMaximum,
	frozenAutoscalers,
	missingRequests,
	nonCanonicalQuantities,
	strandedAutoscalers,
	duplicateAutoscalers,
	overlappingSelectors,
	rolloutsNotEnded,
	invalidSettings,
}

// Inspect runs every guard on one namespace.
func Inspect(view View) []Fault {
	s := indexView(view)
	var faults []Fault
	for _, guard := range guards {
		faults = append(faults, guard(s)...)
	}
	return slices.DeleteFunc(append(faults, blindAutoscalers(s, faults)...), s.silenced)
}

// Subject is the object that a fault or a note is about.
type Subject struct {
	kube.Ref
	UID string
}

// Fault is something that is wrong at this moment. A Ledger makes it a finding once it has lasted.
type Fault struct {
	status.Finding
	Subject Subject
	// Proven says that it needs no patience.
	Proven bool
	// Slow says that it has to last for slowPatiences.
	Slow bool
	// Began is set if its object says when.
	Began time.Time
	// Stale says that its object may only be slow to report a change, so that its age proves nothing.
	Stale bool
	// Step marks a later step of a repair, which is no finding. Each step waits for itself.
	Step string
	// Repair is nil unless there is one, and it is asked for.
	Repair *Repair
	// Repairing says that repair is asked for, although this fault has no write to offer just now.
	Repairing bool
	// Place is where the field at fault is, if the view is of files and the guard knows.
	Place Place
}

// slowPatiences outlasts an ordinary peak of load.
const slowPatiences = 15

// Needs is how long the fault has to last to be a finding.
func (f Fault) Needs(patience time.Duration) time.Duration {
	if f.Slow {
		return slowPatiences * patience
	}
	return patience
}

// Place is a line of a file.
type Place struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Repair is one write.
type Repair struct {
	kube.Patch
	// Does completes "Handover will".
	Does   string
	Effort Effort
}

// Effort says how a write counts toward the bound on tries.
type Effort int

const (
	// Try is a write that someone may undo. Three are allowed.
	Try Effort = iota
	// Adjust builds on an earlier write, and so shows that it held.
	Adjust
	// Tidy only removes our own marks.
	Tidy
)

func (s *indexedView) fault(finding string, about kube.Ref, meta kube.Meta, message, cure string) Fault {
	return Fault{
		Finding: status.Finding{Finding: finding, Namespace: s.Namespace, Kind: about.Kind, Name: about.Name, Message: message, Cure: cure},
		Subject: Subject{about, meta.UID},
	}
}

func (s *indexedView) faultOf(finding string, o *kube.ScaleInfo, message, cure string) Fault {
	f := s.fault(finding, o.Ref(), o.Meta, message, cure)
	f.Workload = s.slot(o.Ref()).Workload
	return f
}

func (s *indexedView) faultOfHPA(finding string, h *kube.HPA, message, cure string) Fault {
	f := s.fault(finding, h.Ref(), h.Meta, message, cure)
	f.Workload = s.slot(h.Target()).Workload
	return f
}

func repairOf(o *kube.ScaleInfo, does string, edits ...kube.Edit) *Repair {
	return &Repair{Patch: kube.Patch{Object: o.Ref(), Meta: o.Meta, Edits: edits}, Does: does}
}

func repairOfHPA(h *kube.HPA, does string, edits ...kube.Edit) *Repair {
	return &Repair{Patch: kube.Patch{Object: h.Ref(), Meta: h.Meta, Edits: edits}, Does: does}
}

func named(ref kube.Ref) string { return plaintext.Clip(ref.Kind + " " + ref.Name) }

func bounds(h *kube.HPA) string { return fmt.Sprintf("%d to %d", h.Min(), h.Spec.MaxReplicas) }
