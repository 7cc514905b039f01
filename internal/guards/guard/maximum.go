package guard

import "fmt"

// autoscalersAtMaximum finds HPAs that want more than they may have. Equal bounds
// are a count that someone has fixed on purpose.
func autoscalersAtMaximum(s *indexedView) []Fault {
	var faults []Fault
	for _, h := range s.live {
		if !h.Activity.AtMaximum || h.Min() == h.Spec.MaxReplicas || h.ParkerMark || s.fromFiles() {
			continue
		}
		raise := "raise its maxReplicas"
		if h.Controller != nil {
			raise = "raise the maximum in " + named(*h.Controller)
		}
		f := s.faultOfHPA(AutoscalerAtMaximum, h,
			fmt.Sprintf("HPA %s wants more replicas of %s than its maximum of %d", h.Name, named(h.Target()), h.Spec.MaxReplicas),
			raise+", or lower the load; "+s.describeHPA(h))
		f.Slow, f.Began = true, h.Activity.Since
		faults = append(faults, f)
	}
	return faults
}
