package guard

import (
	"fmt"
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/keys"
)

// scaleIgnored finds custom resources that an HPA has raised while their
// workload stays behind. It also carries on the repairs that it has begun.
func scaleIgnored(s *indexedView) []Fault {
	var faults []Fault
	repairing := map[*kube.ScaleInfo]bool{}
	for h, owner := range s.scaled {
		if owner.Ref().GroupKind().Group == kube.DeploymentKind.Group {
			continue
		}
		workloads := s.workloadsOf(owner)
		allowed := s.mayRepair(ScaleIgnored, h, append([]*kube.ScaleInfo{owner}, workloads...)...)
		repairing[owner] = allowed
		if slices.ContainsFunc(workloads, s.parked) {
			continue
		}
		wanted, has := wantedOf(h, owner), int32(0)
		for _, w := range workloads {
			has += *w.Replicas
		}
		original, raised := raisedFrom(owner)
		// Just after a step down, the count is above the floor until the HPA's next sync.
		falling := h.Activity.AtFloor && (raised || h.Min() <= has)
		lags := len(workloads) > 0 && has < wanted && (owner.Counted == nil || *owner.Counted < wanted) && !falling
		if lags {
			f := s.faultOf(ScaleIgnored, owner,
				fmt.Sprintf("HPA %s has set %s to %d replicas, but its %s stays at %d", h.Name, named(owner.Ref()), wanted, named(workloads[0].Ref()), has), ignoredCure(owner))
			f.Writer, f.Workload = workloads[0].Writer, s.slot(workloads[0].Ref()).Workload
			f.Repairing = allowed
			if _, marked := owner.Annotations[keys.Repaired]; allowed && !marked && owner.Floor != nil && *owner.Floor == has {
				f.Repair = raiseFloor(owner, wanted)
			}
			faults = append(faults, f)
		}
		if allowed && raised {
			faults = append(faults, s.adjustFloor(h, owner, original, wanted, lags)...)
		}
	}
	for _, objects := range s.Objects {
		for _, o := range objects {
			faults = append(faults, s.giveBack(o, repairing[o])...)
		}
	}
	return faults
}

// wantedOf is the count that the HPA has written. Its status confirms that
// /scale works, and stands in where that is not backed by spec.replicas.
func wantedOf(h *kube.HPA, owner *kube.ScaleInfo) int32 {
	wanted := max(h.Activity.Current, h.Activity.Desired)
	if owner.Replicas != nil {
		return min(wanted, *owner.Replicas)
	}
	return h.Activity.Current
}

// workloadsOf picks, of all that a custom resource owns, what its count is
// meant for. Helpers such as a target allocator keep counts of their own.
func (s *indexedView) workloadsOf(owner *kube.ScaleInfo) []*kube.ScaleInfo {
	owned := slices.DeleteFunc(slices.Clone(s.owned[idOf(owner.Ref())]), func(o *kube.ScaleInfo) bool { return o.Replicas == nil })
	name := owner.Name
	switch {
	case owner.Ref().GroupKind() == kube.Collector:
		name += "-collector"
	case owner.Selector != "":
		return indexPods(owned).selected(owner.Selector, len(owned))
	case len(owned) == 1 && owner.Counted != nil && *owner.Counted == *owned[0].Replicas:
		return owned
	}
	return slices.DeleteFunc(owned, func(o *kube.ScaleInfo) bool { return o.Name != name })
}

func ignoredCure(owner *kube.ScaleInfo) string {
	cure := "make its operator pass spec.replicas on to the workload"
	if owner.Ref().GroupKind() == kube.Collector {
		cure = "upgrade the OpenTelemetry operator past 0.137"
	}
	if owner.Floor != nil {
		cure += "; until then raise spec.autoscaler.minReplicas, or let Handover do so with the annotation " + keys.Repair + "=true"
	}
	return cure
}
