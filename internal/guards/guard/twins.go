package guard

import (
	"cmp"
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
)

func (s *indexedView) pairOf(o *kube.ScaleInfo) string {
	slot := s.slot(o.Ref())
	return cmp.Or(slot.MilvusPair, slot.Workload)
}

// twin returns the other slot of a Deployment's workload, or nil. Where more
// than two are named, one that runs is preferred.
func (s *indexedView) twin(o *kube.ScaleInfo) *kube.ScaleInfo {
	if o.Ref().GroupKind() != kube.DeploymentKind {
		return nil
	}
	var twin *kube.ScaleInfo
	for _, other := range s.pairs[s.pairOf(o)] {
		if other != o && !isZero(other) {
			return other
		} else if other != o {
			twin = other
		}
	}
	if twin != nil {
		return twin
	}
	if s.served == nil {
		s.pairByService()
	}
	return s.served[o]
}

// pairByService takes two Deployments for twins if a Service selects them and no other.
func (s *indexedView) pairByService() {
	s.served = map[*kube.ScaleInfo]*kube.ScaleInfo{}
	index := indexPods(s.Objects[kube.DeploymentKind])
	for _, service := range slices.SortedFunc(slices.Values(s.Services), func(a, b *kube.Service) int { return cmp.Compare(a.Name, b.Name) }) {
		if both := index.selected(string(service.Selector), 3); len(both) == 2 {
			s.served[both[0]], s.served[both[1]] = both[1], both[0]
		}
	}
}
