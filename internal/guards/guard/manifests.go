package guard

import (
	"fmt"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// manifestReplicas finds replicas in the manifest of something autoscaled.
func manifestReplicas(s *indexedView) []Fault {
	scalers := map[id]kube.Ref{}
	for _, scaled := range s.Objects[kube.ScaledObject] {
		scalers[idOf(*scaled.Operator.Target)] = scaled.Ref()
	}
	var faults []Fault
	for _, m := range s.Manifests {
		scaler, scaled := scalers[idOf(m.Object)]
		if h := s.scaler(m.Object); h != nil {
			scaler, scaled = h.Ref(), true
		}
		o := s.find(m.Object)
		if m.ReplicasLine == 0 || !scaled || o == nil {
			continue
		}
		// An idle slot has no other way to start at zero, nor has what a tool is to wake.
		if m.Replicas == 0 && (s.pairOf(o) != "" || s.twin(o) != nil || s.hasParker(o)) {
			continue
		}
		f := s.faultOf(ReplicasOverride, o,
			fmt.Sprintf("%s sets replicas: %d, although %s scales it; each apply puts the count back to %[2]d", named(m.Object), m.Replicas, named(scaler)),
			fmt.Sprintf("remove spec.replicas from the manifest; if it is already applied, remove it with `kubectl apply edit-last-applied %s/%s -n %s` first, or the count falls to 1 once",
				strings.ToLower(m.Object.Kind), m.Object.Name, s.Namespace))
		f.Place = Place{m.File, m.ReplicasLine}
		faults = append(faults, f)
	}
	return faults
}
