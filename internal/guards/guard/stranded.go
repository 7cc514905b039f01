package guard

import (
	"fmt"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// strandedAutoscalers finds HPAs that are aimed at nothing, or at a drained slot
// whose twin runs without one.
func strandedAutoscalers(s *indexedView) []Fault {
	var faults []Fault
	for _, h := range s.live {
		target := idOf(h.Target())
		if _, known := s.Objects[target.kind]; known && s.objects[target] == nil && !s.fromFiles() && !isKEDA(h) {
			faults = append(faults, s.faultOfHPA(StrandedAutoscaler, h,
				fmt.Sprintf("HPA %s targets %s, which does not exist", h.Name, named(h.Target())), fmt.Sprintf("correct its scaleTargetRef with `kubectl edit hpa %s -n %s`, or delete it", h.Name, s.Namespace)))
		}
	}
	for h, target := range s.scaled {
		if !isZero(target) || h.Min() == 0 {
			continue
		}
		// In files, the twin's HPA may simply not be among them.
		twin := s.twin(target)
		if twin == nil || isZero(twin) || len(s.scalers[idOf(twin.Ref())]) > 0 || s.moving[idOf(twin.Ref())] || s.fromFiles() && h.UID == "" {
			continue
		}
		f := s.faultOfHPA(StrandedAutoscaler, h,
			fmt.Sprintf("HPA %s targets %s, which is at 0, while %s, the other Deployment of the pair, runs with no autoscaler", h.Name, named(target.Ref()), twin.Name),
			fmt.Sprintf("point it at %s, give each Deployment an HPA, or name the pair as a workload so that Handover moves it", twin.Name))
		// A named workload's HPA is the handover's to move, and a shared Service is too weak a sign to write on.
		if slot := s.slot(target.Ref()); slot.Workload == "" && slot.MilvusPair != "" && h.Controller == nil && s.mayRepair(StrandedAutoscaler, h, target) {
			f.Repair = repairOfHPA(h, fmt.Sprintf("point HPA %s at %s instead of %s", h.Name, twin.Name, target.Name), kube.Set(twin.Name, "spec", "scaleTargetRef", "name"))
		}
		faults = append(faults, f)
	}
	return faults
}
