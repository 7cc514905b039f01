package guard

import (
	"fmt"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// overlappingSelectors finds HPAs whose targets select the same pods. The HPA
// controller stops both. A target at zero has no pods and is not synced.
func overlappingSelectors(s *indexedView) []Fault {
	var targets []*kube.ScaleInfo
	for _, h := range s.live {
		if target := s.find(h.Target()); target != nil && s.scaler(h.Target()) == h && !isZero(target) && target.PodLabels != "" {
			targets = append(targets, target)
		}
	}
	index := indexPods(targets)
	var faults []Fault
	reported := map[*kube.ScaleInfo]bool{}
	for _, wide := range targets {
		for _, other := range index.selected(wide.Selector, 2) {
			if other == wide {
				continue
			}
			for _, o := range []*kube.ScaleInfo{wide, other} {
				if !reported[o] {
					reported[o] = true
					faults = append(faults, s.faultOfHPA(OverlappingSelectors, s.scaler(o.Ref()),
						fmt.Sprintf("the selector of %s (%s) also matches the pods of %s, so neither HPA %s nor HPA %s scales",
							named(wide.Ref()), plaintext.Clip(wide.Selector), named(other.Ref()), s.scaler(wide.Ref()).Name, s.scaler(other.Ref()).Name),
						fmt.Sprintf("give %s a selector that matches only its own pods; a selector cannot be edited, so it has to be created again", named(wide.Ref()))))
				}
			}
		}
	}
	return faults
}
