package guard

import (
	"fmt"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// blindAutoscalers finds HPAs that cannot work out a count. It covers one that a
// handover has resumed, and leaves out those that another finding explains.
func blindAutoscalers(s *scene, others []Fault) []Fault {
	explained := map[string]bool{}
	for _, f := range others {
		if name := f.Finding.Finding; name == StrandedAutoscaler || name == DuplicateAutoscalers || name == OverlappingSelectors {
			explained[f.Name] = true
		}
	}
	var faults []Fault
	for _, h := range s.HPAs {
		if message, cure := s.blindness(h); message != "" && !h.Paused() && !h.ParkerMark && !explained[h.Name] {
			faults = append(faults, s.faultOfHPA(AutoscalerBlind, h, message, cure))
		}
	}
	return faults
}

func (s *scene) blindness(h *kube.HPA) (message, cure string) {
	target, failure := h.Spec.ScaleTargetRef, h.Activity.Failure
	switch {
	case (target.Kind == kube.DeploymentKind.Kind || target.Kind == kube.StatefulSetKind.Kind) && !strings.Contains(target.APIVersion, "/"):
		return fmt.Sprintf("HPA %s cannot find its target %s, since its apiVersion %q names no group", h.Name, named(h.Target()), status.Clip(target.APIVersion)),
			fmt.Sprintf(`run `+"`"+`kubectl patch hpa %s -n %s -p '{"spec":{"scaleTargetRef":{"apiVersion":"apps/v1"}}}'`+"`"+`, and correct its manifest`, h.Name, s.Namespace)
	case failure.Reason == "" || s.fromFiles():
		return "", ""
	}
	return fmt.Sprintf("HPA %s does not scale %s: %s: %s", h.Name, named(h.Target()), status.Clip(failure.Reason), status.Clip(failure.Message)),
		fmt.Sprintf("see its conditions and Events with `kubectl describe hpa %s -n %s`", h.Name, s.Namespace)
}
