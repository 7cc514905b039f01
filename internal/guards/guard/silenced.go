package guard

import (
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

// silenced says that the fault's object asks not to hear of it. A repair that has begun is
// still given back, and invalid settings stop handovers whether or not anyone listens.
func (s *indexedView) silenced(f Fault) bool {
	if f.Step != "" || f.Finding.Finding == string(machine.InvalidSettings) {
		return false
	}
	var annotations map[string]string
	subject := idOf(f.Subject.Ref)
	if h := s.hpas[f.Subject.Name]; h != nil && subject.kind == kube.HPAKind {
		// KEDA's HPA has no annotations of its own.
		if annotations = h.Annotations; isKEDA(h) && h.Controller != nil {
			subject = idOf(*h.Controller)
		}
	}
	if o := s.objects[subject]; o != nil {
		annotations = o.Annotations
	}
	return keys.Ignores(annotations[keys.Ignore], f.Finding.Finding)
}
