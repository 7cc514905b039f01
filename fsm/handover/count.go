package handover

import (
	"slices"
	"time"
)

// raiseN raises N by what a live autoscaler has added, a sync that outlived the pause included.
func (p *pass) raiseN() {
	f := p.flight()
	n := f.Plan.N
	for _, a := range p.autoscalers {
		confirmed := f.PauseProven || f.Park != nil && a.SawPause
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
	if own.Name == f.CarriedFor {
		f.Carried = min(f.Carried, twin.pods.TakingLoad(), max(0, n-f.Left[own.Name]))
	}
	// A count of our own making is no news about the load.
	// Nor, in a pause, is one that leaves N as it is: to accept a rival's would hide a fight.
	raisesN := count > n || own.autoscaled() && count+f.Carried > n
	// The same goes for the slot that a standstill has set aside.
	setAside := f.parkedOn(twin)
	if own.Spec > f.Left[own.Name] && (!a.paused() && !setAside || raisesN) {
		f.NoteCount(own.Name, own.Spec)
		// With a metric per pod, an HPA sees the twin's pods as carrying their share.
		// A count that its minimum forces says nothing of the load.
		if own.autoscaled() && !a.WholeLoad && own.Name == f.CarriedFor && own.Spec > a.Min {
			count += f.Carried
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
