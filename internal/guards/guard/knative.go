package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// knativeOverrides finds overrides that did not become their HPA's minimum.
// There is no repair: the operator owns those HPAs and reverts any edit.
func knativeOverrides(s *indexedView) []Fault {
	var faults []Fault
	for _, owner := range slices.Concat(s.Objects[kube.KnativeServing], s.Objects[kube.KnativeEventing]) {
		var problems []string
		var raises bool
		for _, override := range owner.Operator.Overrides {
			// By target: the HPA of Deployment X is not always named X.
			h := s.scaler(kube.Ref{APIVersion: "apps/v1", Kind: kube.DeploymentKind.Kind, Name: override.Name})
			if h == nil || isKEDA(h) || h.ParkerMark || override.Replicas == h.Min() {
				continue
			}
			raises = raises || override.Replicas > h.Min()
			problems = append(problems, fmt.Sprintf("spec.%s asks for %d replicas of %s, but HPA %s allows %s", override.Field, override.Replicas, override.Name, h.Name, bounds(h)))
		}
		if len(problems) == 0 || owner.Deleting {
			continue
		}
		cure := "an override cannot go below the HPA's minimum: raise it to that, or remove its replicas"
		if raises {
			cure = "upgrade the Knative operator to 1.11.7 or later, where an override becomes the HPA's minimum; or remove replicas from the override"
		}
		faults = append(faults, s.faultOf(ReplicasOverride, owner, plaintext.Clip(strings.Join(problems, "; ")), cure))
	}
	return faults
}
