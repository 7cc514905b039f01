package guard

import (
	"fmt"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// nonCanonicalQuantities finds targets that the server will spell differently.
// On a cluster only its spelling is left, so this guard sees files alone.
func nonCanonicalQuantities(s *indexedView) []Fault {
	var faults []Fault
	for _, m := range s.Manifests {
		for _, q := range m.Quantities {
			if q.Sent == q.Stored {
				continue
			}
			f := s.fault(NonCanonicalQuantity, m.Object, kube.Meta{},
				fmt.Sprintf("%s is written %s and stored as %s; a tool that compares the text updates the HPA for ever", q.Field, q.Written, q.Stored),
				fmt.Sprintf("write %q", q.Stored))
			f.Place = Place{m.File, q.Line}
			faults = append(faults, f)
		}
	}
	return faults
}
