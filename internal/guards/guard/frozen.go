package guard

import (
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/handover-dev/handover/internal/keys"
)

// frozenAutoscalers finds HPAs that may scale in neither direction, with no record by which Handover
// would end that. One is left so if its record is lost, or if a manifest was exported during a freeze.
func frozenAutoscalers(s *indexedView) []Fault {
	var faults []Fault
	for _, h := range s.live {
		// An owner's object has the record, and the owner would put the policies back.
		recorded := h.Annotations[keys.Freeze] != "" || h.Annotations[keys.Undo] != "" || h.Controller != nil
		if b := h.Spec.Behavior; recorded || b == nil || !disabled(b.ScaleUp) || !disabled(b.ScaleDown) {
			continue
		}
		faults = append(faults, s.faultOfHPA(AutoscalerFrozen, h,
			fmt.Sprintf("HPA %s may scale %s neither up nor down, since both of its selectPolicy fields are Disabled, and no pause or rollout of Handover explains that", h.Name, named(h.Target())),
			"remove both selectPolicy fields from its manifest, and run `"+fmt.Sprintf(
				`kubectl patch hpa %s -n %s --type merge -p '{"spec":{"behavior":{"scaleUp":{"selectPolicy":"Max"},"scaleDown":{"selectPolicy":"Max"}}}}'`, h.Name, h.Namespace)+"`"))
	}
	return faults
}

func disabled(rules *autoscalingv2.HPAScalingRules) bool {
	return rules != nil && rules.SelectPolicy != nil && *rules.SelectPolicy == autoscalingv2.DisabledPolicySelect
}
