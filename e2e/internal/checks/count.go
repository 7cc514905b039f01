package checks

import (
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
)

// CountIsKept is Capacity and Surge for a protection, in which Kubernetes does the scaling. It checks that the
// HPA had no lower minimum and no other maximum than its user gave it, that the count stayed within those, and
// that it never fell while the HPA was frozen. Give the HPA as its user last wrote it; the one at the mark counts too.
func CountIsKept(h History, written *autoscalingv2.HorizontalPodAutoscaler) error {
	before, after := h.split()
	now := newState(h.Slots)
	for _, event := range before {
		now.apply(event)
	}
	first := now.hpas[written.Name]
	if first == nil {
		first = written
	}
	least, most := min(*first.Spec.MinReplicas, *written.Spec.MinReplicas), max(first.Spec.MaxReplicas, written.Spec.MaxReplicas)
	last := now.countUnder(first)
	for _, event := range after {
		now.apply(event)
		hpa := now.hpas[written.Name]
		if hpa == nil {
			continue
		}
		var fault string
		count := now.countUnder(hpa)
		switch spec := hpa.Spec; {
		case *spec.MinReplicas < least, spec.MaxReplicas != first.Spec.MaxReplicas && spec.MaxReplicas != written.Spec.MaxReplicas:
			fault = fmt.Sprintf("HPA %s had the bounds %d to %d, which its user never wrote", hpa.Name, *spec.MinReplicas, spec.MaxReplicas)
		case count == 0:
			continue
		case count < least || count > most:
			fault = fmt.Sprintf("the count was %d, outside the bounds of %d to %d", count, least, most)
		case count < min(last, spec.MaxReplicas) && cannotScaleDown(hpa):
			fault = fmt.Sprintf("the count fell from %d to %d while HPA %s was frozen", last, count, hpa.Name)
		}
		if fault != "" {
			return h.verdict("The count is kept", []string{fault + ", at " + event.Time.Format("15:04:05.000")})
		}
		last = count
	}
	return nil
}

// countUnder is zero if it is not known. A history has no StatefulSets, so for one of those it takes the HPA's word.
func (s *state) countUnder(hpa *autoscalingv2.HorizontalPodAutoscaler) int32 {
	target := hpa.Spec.ScaleTargetRef
	if target.Kind == "StatefulSet" {
		return hpa.Status.CurrentReplicas
	}
	if d := s.deployments[target.Name]; d != nil {
		return *d.Spec.Replicas
	}
	return 0
}

func cannotScaleDown(hpa *autoscalingv2.HorizontalPodAutoscaler) bool {
	b := hpa.Spec.Behavior
	return b != nil && b.ScaleDown != nil && b.ScaleDown.SelectPolicy != nil && *b.ScaleDown.SelectPolicy == autoscalingv2.DisabledPolicySelect
}
