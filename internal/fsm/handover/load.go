package handover

import (
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// While its autoscaler is paused, a handover has the load measured, and raises N when that rises.

// measuredAutoscaler is the paused autoscaler by whose metrics the load is judged, if there is one.
func (f flight) measuredAutoscaler() *scaler {
	if f.Standstill != nil || f.Filled {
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
	a, settings := f.measuredAutoscaler(), f.obs.Settings
	if a == nil || !settings.FollowLoad && settings.WarmUp == 0 {
		return nil
	}
	return &machine.Measurement{Autoscaler: a.Object, ScaleUp: a.UsersScaleUp(f.anyUndo(a)), Count: f.Plan.N, WarmUp: settings.WarmUp, NotBefore: f.newestPodsAt()}
}

// followsLoad says that more load would get more pods.
func (f flight) followsLoad() bool { return f.mayFollowLoad() && !f.obs.Load.Blind }

func (f flight) mayFollowLoad() bool {
	a := f.measuredAutoscaler()
	byHand := f.findAutoscaler(func(a *scaler) bool { return a.PausedByHand(f.now).Up })
	return f.obs.Settings.FollowLoad && a != nil && byHand == nil && a.UsersScaleUp(f.anyUndo(a)) != record.PolicyDisabled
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

// raiseN raises N by what a live autoscaler has added, a sync that outlived the pause included.
func (p *pass) raiseN() {
	f := p.flight()
	n := f.Plan.N
	for _, a := range p.autoscalers {
		confirmed := f.PauseProven || f.Standstill != nil && a.SawPause
		if silent := a.paused() && confirmed; !silent && !f.allMoved() {
			n = max(n, p.takeCountOf(a, n))
		}
	}
	n = p.followLoad(n)
	if n = p.withinMaximum(p.outlastLoweredMaximum(n)); n != f.Plan.N {
		if n > f.Plan.N {
			// The warm-up is of N pods, and the added ones may come at a standstill.
			f.FullAt = time.Time{}
		}
		f.Plan.N = n
		f.Plan.Revision++
	}
}

// takeCountOf accepts the count of one autoscaler's slot, and returns how many pods
// both slots need together, going by that.
func (p *pass) takeCountOf(a *scaler, n int32) int32 {
	f := p.flight()
	own, twin := p.pair(a.Slot())
	count := min(own.Spec, a.Max)
	if own.Name == f.SharedWith {
		f.SharedLoad = min(f.SharedLoad, twin.pods.TakingLoad(), max(0, n-f.LastCounts[own.Name]))
	}
	// A count of our own making is no news about the load.
	// Nor, in a pause, is one that leaves N as it is: to accept a rival's would hide a fight.
	raisesN := count > n || own.autoscaled() && count+f.SharedLoad > n
	// The same goes for the slot that a standstill has set aside.
	setAside := f.standsStillOn(twin)
	if own.Spec > f.LastCounts[own.Name] && (!a.paused() && !setAside || raisesN) {
		f.NoteCount(own.Name, own.Spec)
		// With a metric per pod, an HPA sees the twin's pods as carrying their share.
		// A count that its minimum forces says nothing of the load.
		if own.autoscaled() && !a.WholeLoad && own.Name == f.SharedWith && own.Spec > a.Min {
			count += f.SharedLoad
		}
	}
	return count
}

// outlastLoweredMaximum sees that a maximum which is lowered and raised again, while no
// autoscaler can scale down, costs no capacity.
func (p *pass) outlastLoweredMaximum(n int32) int32 {
	f := p.flight()
	cannotScaleDown := slices.ContainsFunc(p.autoscalers, (*scaler).paused)
	// An N from a record is not taken on trust beyond the maximum.
	fromRecord := p.obs.Adopt && f.Uncapped == 0
	if !cannotScaleDown || f.Filled || fromRecord {
		f.Uncapped = 0
	} else if n = max(n, f.Uncapped); n > p.withinMaximum(n) {
		f.Uncapped = n
	}
	return n
}
