package fsm

import "time"

// warmUp keeps the autoscaler paused until the new slot's last pod has been available for that long.
var warmUp = feature{
	limit: func(f flight, l limits) limits {
		l.resumeAt = f.warmUpEnds()
		return l
	},
	alarms: func(f flight) []time.Time { return []time.Time{f.warmUpEnds()} },
}

func (f flight) warmUpEnds() time.Time {
	if f.FullAt.IsZero() || len(f.autoscalers) == 0 {
		return time.Time{}
	}
	return f.FullAt.Add(f.obs.Settings.WarmUp)
}

// trackWarmUp keeps FullAt. A way back to a slot that never shrank has nothing to wait for.
func (p *pass) trackWarmUp() {
	switch f := p.flight(); {
	case p.obs.Settings.WarmUp == 0, f.Filled:
		f.FullAt = time.Time{}
	case f.to.pods.Proven() < f.Plan.N:
		// A spec that is not observed yet says nothing of the pods.
		if f.to.Observed {
			f.FullAt, f.Grown = time.Time{}, true
		}
	case f.FullAt.IsZero() && (f.Grown || !goesBack(f.Plan)):
		f.FullAt = p.now
	}
}
