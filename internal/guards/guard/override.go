package guard

import (
	"fmt"
	"math"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// ownerOverrides finds owners whose spec.replicas the HPA of their only workload rules out.
func ownerOverrides(s *indexedView) []Fault {
	var faults []Fault
	for h, target := range s.scaled {
		if target.Controller == nil || len(s.owned[idOf(*target.Controller)]) != 1 {
			continue
		}
		// Zero means stopped, and a negative count leaves the scaling to others.
		owner := s.find(*target.Controller)
		if owner == nil || owner.Replicas == nil || *owner.Replicas <= 0 {
			continue
		}
		wanted := *owner.Replicas
		// An operator that makes the HPA itself ignores the 1 that its CRD defaults to.
		defaulted := wanted == 1 && h.Controller != nil && idOf(*h.Controller) == idOf(owner.Ref())
		if defaulted || h.Min() <= wanted && wanted <= h.Spec.MaxReplicas {
			continue
		}
		f := s.faultOf(ReplicasOverride, owner,
			fmt.Sprintf("%s asks for %d replicas, but HPA %s allows %s for its %s", named(owner.Ref()), wanted, h.Name, bounds(h), named(target.Ref())),
			"remove spec.replicas, or move the HPA's bounds to include it")
		f.Writer, f.Workload = owner.Writer, s.slot(target.Ref()).Workload
		if h.Controller == nil && h.Declared == "" && s.mayRepair(ReplicasOverride, h, target, owner) {
			f.Repair = moveBounds(h, wanted)
		}
		faults = append(faults, f)
	}
	return faults
}

// moveBounds makes the count the minimum. Upward the maximum moves as far, so
// that the HPA keeps its room to scale.
func moveBounds(h *kube.HPA, wanted int32) *Repair {
	highest := int32(min(int64(h.Spec.MaxReplicas)+int64(max(0, wanted-h.Min())), math.MaxInt32))
	return repairOfHPA(h, fmt.Sprintf("move the bounds of HPA %s from %s, to %d to %d", h.Name, bounds(h), wanted, highest),
		kube.Set(wanted, "spec", "minReplicas"), kube.Set(highest, "spec", "maxReplicas"))
}
