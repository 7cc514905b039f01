package guard

import "github.com/handover-dev/handover/internal/clients/kube"

// invalidSettings passes on what the workloads' own checks have found.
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
		faults = append(faults, Fault{Finding: finding, Subject: Subject{Ref: about}})
	}
	return faults
}
