package handover

// quota gives up the surge once it is refused, where the settings allow moving without it.
var quota = feature{limit: func(f flight, l limits) limits {
	if f.NoSurge {
		l.newAtMost = min(l.newAtMost, f.bounds().WithoutSurge().Grow(f.to.pods, f.from.pods))
	}
	return l
}}

// fitQuota takes back replicas that are refused. A ReplicaSet that always wants more than
// fits backs off for up to 1000 seconds, and a pod that the other slot frees does not wake it.
func (p *pass) fitQuota() {
	f := p.flight()
	bounds, refused := f.bounds().WithoutSurge(), f.to.Refusal != ""
	f.NoSurge = (f.NoSurge || refused && !f.operatorScales()) && bounds.MinAvailable < bounds.N
	if !f.NoSurge || !refused || f.Filled {
		return
	}
	fits := max(f.to.Replicas, f.to.pods.Running(), bounds.Grow(f.to.pods, f.from.pods))
	if f.refillsNewSlot() {
		// It keeps what a refill would give it again.
		fits = max(fits, bounds.MinAvailable-f.sharingLoad(f.from))
	}
	if a := f.autoscalerFor(f.to); fits < f.to.Spec && (a == nil || a.paused()) {
		p.scale(f.to, fits)
	}
}
