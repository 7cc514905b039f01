package handover

import (
	"fmt"

	"github.com/handover-dev/handover/fsm/autoscaler"
	"github.com/handover-dev/handover/fsm/machine"
)

// gauge is the paused autoscaler by whose metrics the load is judged, if there is one.
func (f flight) gauge() *scaler {
	if f.Park != nil || f.Filled {
		return nil
	}
	for _, a := range f.startingWith(f.Plan.From) {
		if a.paused() && a.UsersPause != autoscaler.Both() {
			return a
		}
	}
	return nil
}

func (f flight) measurement() *machine.Measurement {
	a, settings := f.gauge(), f.obs.Settings
	if a == nil || !settings.FollowLoad && settings.WarmUp == 0 {
		return nil
	}
	return &machine.Measurement{Autoscaler: a.Object, ScaleUp: a.UsersScaleUp(f.anyUndo(a)), Count: f.Plan.N, WarmUp: settings.WarmUp, NotBefore: f.newestPodsAt()}
}

// followsLoad says that more load would get more pods.
func (f flight) followsLoad() bool {
	return f.mayFollowLoad() && !f.obs.Load.Blind
}

func (f flight) mayFollowLoad() bool {
	a := f.gauge()
	return f.obs.Settings.FollowLoad && a != nil && !a.PausedByHand(f.now).Up
}

// followLoad returns n, or what the load needs if that is more.
func (p *pass) followLoad(n int32) int32 {
	f := p.flight()
	if need := p.allowedOn(f.to, p.obs.Load.Need); need > n && n > 0 && f.mayFollowLoad() {
		p.tell("LoadFollowed", fmt.Sprintf("The load has risen, so the handover goes on with %d replicas", need))
		f.Added, n = f.Added+need-n, need
	}
	// What is added runs the new version only once that has shown that it starts, and has no gate to pass.
	if f.steps().Pending() || f.to.pods.TakingLoad() == 0 || f.to.Trouble.Hard {
		f.Added = 0
	}
	f.Added = max(0, min(f.Added, n-f.to.pods.TakingLoad()-f.from.Spec))
	return n
}

// staysFrozenAtGate says that an HPA would be misled there: by pods that warm up, or by
// the new slot's pods, which it counts as the old slot's where that selects them.
func (f flight) staysFrozenAtGate() bool {
	return f.followsLoad() && (f.from.SelectsTwin || !f.passed(f.warmUpEnds()))
}
