package handover

import "time"

// warmUp keeps the autoscaler paused until the new slot's pods have calmed down, or the last one has been available for that long.
var warmUp = feature{
	limit: func(f flight, l limits) limits {
		l.resumeAt = f.warmUpEnds()
		return l
	},
	alarms: func(f flight) []time.Time { return []time.Time{f.warmUpEnds()} },
}

// newestPodsAt is since when the new slot has all the pods that it is to have for now.
func (f flight) newestPodsAt() time.Time {
	if f.Gate != nil {
		return f.Gate.Since
	}
	return f.FullAt
}

// warmUpEnds is zero if there is none to wait for.
func (f flight) warmUpEnds() time.Time {
	since, load, settings := f.newestPodsAt(), f.obs.Load, f.obs.Settings
	// Where nobody follows the load, a pod too many is better than a minute with no autoscaler.
	unwatched := settings.WarmUpUnasked && (load.Blind || f.measuredAutoscaler() == nil)
	if since.IsZero() || len(f.autoscalers) == 0 || unwatched || load.Warm && !load.At.Before(since) {
		return time.Time{}
	}
	return since.Add(settings.WarmUp)
}

// trackWarmUp keeps FullAt. A way back to a slot that never shrank has nothing to wait for.
func (p *pass) trackWarmUp() {
	switch f := p.flight(); {
	case p.obs.Settings.WarmUp == 0, f.Filled, f.Plan.N == 0:
		f.FullAt = time.Time{}
	case f.to.pods.UpdatedAvailable() < f.Plan.N:
		// A spec that is not observed yet says nothing of the pods.
		if f.to.Observed {
			f.FullAt, f.WasShort = time.Time{}, true
		}
	case f.FullAt.IsZero() && (f.WasShort || !goesBack(f.Plan)):
		f.FullAt = p.now
	}
}
