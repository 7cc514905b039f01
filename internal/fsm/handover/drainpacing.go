package handover

// drainPacing lets no more than DrainStep old pods terminate together.
var drainPacing = feature{limit: func(f flight, l limits) limits {
	if step := f.obs.Settings.DrainStep; step > 0 {
		l.oldForNow = max(l.oldForNow, f.from.Spec-max(0, step-f.from.pods.Leaving()))
	}
	return l
}}
