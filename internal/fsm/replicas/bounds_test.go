package replicas

import "testing"

func TestOneStepOfATransferOfSix(t *testing.T) {
	whole := func(n int32) Counts {
		return Counts{Spec: n, Observed: true, Replicas: n, Updated: n, Ready: n, Available: n, Pods: n}
	}
	ending, starting := whole(4), whole(2)
	ending.Pods, ending.Terminating = 6, 2
	starting.Ready, starting.Available = 1, 1
	stuck := func(spec, good, pods int32) Counts {
		return Counts{Spec: spec, Observed: true, Replicas: pods, Updated: pods - good, Ready: good, Available: good, Pods: pods, UpdateSurge: 2}
	}
	for name, c := range map[string]struct {
		from, to     Counts
		shrink, grow int32
	}{
		"at the start":                          {whole(6), whole(0), 6, 2},
		"only available pods replace old ones":  {whole(6), starting, 5, 2},
		"terminating pods use up the surge":     {ending, whole(2), 4, 2},
		"a stuck update has its own surge":      {stuck(6, 6, 8), whole(0), 7, 2},
		"a stuck update shrinks with a margin":  {stuck(6, 6, 8), whole(2), 5, 2},
		"the new one gets ahead of a bad stuck": {stuck(6, 5, 8), whole(2), 6, 3},
	} {
		bounds := For(6, 2, 0)
		if shrink, grow := bounds.Shrink(c.from, c.to), bounds.Grow(c.to, c.from); shrink != c.shrink || grow != c.grow {
			t.Errorf("%s: shrinks to %d and grows to %d, want %d and %d", name, shrink, grow, c.shrink, c.grow)
		}
	}
}
