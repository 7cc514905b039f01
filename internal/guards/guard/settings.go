package guard

import (
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// invalidSettings passes on what the workloads' own checks have found. Only invalid settings may be half of an edit, and wait out the patience.
func invalidSettings(s *indexedView) []Fault {
	var faults []Fault
	for _, finding := range s.Invalid {
		about := kube.Ref{APIVersion: "apps/v1", Kind: finding.Kind, Name: finding.Name}
		switch finding.Kind {
		case kube.HPAKind.Kind:
			about.APIVersion = kube.HPAResource.GroupVersion().String()
		case kube.ScaledObject.Kind:
			about.APIVersion = kube.ScaledObjectResource.GroupVersion().String()
		}
		faults = append(faults, Fault{Finding: finding, Subject: Subject{Ref: about}, Proven: finding.Finding != string(machine.InvalidSettings)})
	}
	return faults
}
