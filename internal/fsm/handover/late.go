package handover

import "time"

// expectLatePods counts the pods of a slot that was just scaled down against the surge, until its
// controllers have acted on the lower count.
func (p *pass) expectLatePods() {
	for _, s := range p.slots {
		switch {
		case !p.state.MayGetLatePods(s.Name, s.Spec):
		case s.Missing, s.Observed && !s.Lagging:
			delete(p.state.Handover.ExpectedPods, s.Name)
		default:
			s.pods.Expected = p.state.Handover.ExpectedPods[s.Name]
		}
	}
}

// lagRecheck is when to look again at ReplicaSets that lag, since their
// catching up need not show on the Deployment.
func (v *view) lagRecheck() time.Time {
	for _, s := range v.slots {
		if s.pods.Expected > 0 && s.Lagging {
			return v.now.Add(time.Second)
		}
	}
	return time.Time{}
}
