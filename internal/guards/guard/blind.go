package guard

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// blindAutoscalers finds HPAs that cannot work out a count. It covers one that a
// handover has resumed, and leaves out those that another finding explains.
func blindAutoscalers(s *indexedView, others []Fault) []Fault {
	explained := map[string]bool{}
	for _, f := range others {
		if name := f.Finding.Finding; name == StrandedAutoscaler || name == DuplicateAutoscalers || name == OverlappingSelectors {
			explained[f.Name] = true
		}
	}
	var faults []Fault
	for _, h := range s.HPAs {
		if message, cure := s.blindness(h); message != "" && !isAimedAway(h) && !h.ParkerMark && !explained[h.Name] {
			f := s.faultOfHPA(AutoscalerBlind, h, message, cure)
			if f.Stale = h.ReportsOnAPause(); !lacksGroup(h) && !s.fromFiles() {
				f.Began = h.Activity.Since
			}
			faults = append(faults, f)
		}
	}
	return faults
}

func lacksGroup(h *kube.HPA) bool {
	target := h.Spec.ScaleTargetRef
	return (target.Kind == kube.DeploymentKind.Kind || target.Kind == kube.StatefulSetKind.Kind) && !strings.Contains(target.APIVersion, "/")
}

// missingRequest is how the HPA controller names the container. It knows better than the
// template, which lacks injected sidecars and the defaults of a LimitRange. Older ones name none.
var missingRequest = regexp.MustCompile(`missing request for ([a-z]{1,63})(?: in container ([a-z0-9-]{1,63}))?`)

func (s *indexedView) blindness(h *kube.HPA) (message, cure string) {
	target, failure := h.Spec.ScaleTargetRef, h.Activity.Failure
	switch {
	case lacksGroup(h):
		return fmt.Sprintf("HPA %s cannot find its target %s, since its apiVersion %q names no group", h.Name, named(h.Target()), plaintext.Clip(target.APIVersion)),
			fmt.Sprintf(`run `+"`"+`kubectl patch hpa %s -n %s -p '{"spec":{"scaleTargetRef":{"apiVersion":"apps/v1"}}}'`+"`"+`, and correct its manifest`, h.Name, s.Namespace)
	case failure.Reason == "" || s.fromFiles():
		return "", ""
	}
	cure = s.describeHPA(h)
	if found := missingRequest.FindStringSubmatch(failure.Message); found != nil {
		cure = requestCure(found[2], found[1]) + "; " + cure
	}
	return fmt.Sprintf("HPA %s does not scale %s: %s: %s", h.Name, named(h.Target()), plaintext.Clip(failure.Reason), plaintext.Clip(failure.Message)), cure
}

func (s *indexedView) describeHPA(h *kube.HPA) string {
	return fmt.Sprintf("see its conditions and Events with `kubectl describe hpa %s -n %s`", h.Name, s.Namespace)
}
