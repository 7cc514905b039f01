package guard

import "fmt"

// duplicateAutoscalers finds HPAs that share a target.
func duplicateAutoscalers(s *indexedView) []Fault {
	var faults []Fault
	for _, h := range s.live {
		all := s.scalers[idOf(h.Target())]
		if len(all) < 2 {
			continue
		}
		other := all[0]
		if other == h {
			other = all[1]
		}
		faults = append(faults, s.faultOfHPA(DuplicateAutoscalers, h,
			fmt.Sprintf("%d HPAs target %s, among them %s and %s; they stop or undo each other", len(all), named(h.Target()), h.Name, other.Name),
			"keep one HPA, and give it the metrics of the others"))
	}
	return faults
}
