package handover

import (
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// planWrites lists what the phase at hand writes. All phases that move replicas share one
// planner, which the flags and the features narrow. All that stand still share another.
func (p *pass) planWrites() {
	switch h := p.state.Handover; {
	case p.ended():
	case h == nil:
		p.planAtRest()
	case h.Standstill != nil:
		p.planStandstill()
	case h.Finishing:
		p.write(p.flight().finishingWrites()...)
	default:
		if p.planTransfer(); p.state.Phase == machine.Settling {
			p.write(p.flight().historyWrites()...)
		}
	}
	if p.inFlight() && p.flight().awaitsApply(p.out.Actions) {
		p.out.Actions = nil
	}
}

// awaitsApply holds all writes back while the tool that began the release may be about to apply a field that one of them changes.
func (f flight) awaitsApply(writes []machine.Action) bool {
	return !f.passed(f.applyEnds()) && slices.ContainsFunc(writes, func(w machine.Action) bool {
		return w.Patch != nil && f.findAutoscaler(func(a *scaler) bool { return a.UID == w.Object.UID }).MayMeetAnApply(*w.Patch)
	})
}

func (f flight) applyEnds() time.Time {
	if !slices.ContainsFunc(f.autoscalers, func(a *scaler) bool { return a.Applied }) {
		return time.Time{}
	}
	return f.AskedAt.Add(autoscaler.ApplyTime)
}

func (p *pass) planTransfer() {
	f := p.flight()
	p.placeAutoscalers(f.placeWhileMoving)
	if !f.Recorded || p.obs.ReadError != "" {
		return
	}
	p.write(f.serviceWrites()...)
	if refill := f.refillWhileMoving(); !f.allMoved() && p.refill(refill) {
		return
	}
	p.fitQuota()
	limits := f.limits()
	if count := limits.oldCount(); count < f.from.Spec {
		p.scale(f.from, count)
	}
	if count := f.allowedOn(f.to, limits.newCount()); count > f.to.Spec && !f.allMoved() && !f.wouldWakeAutoscaler(count) {
		p.scale(f.to, count)
	}
}

func (f flight) placeWhileMoving(a *scaler) placement {
	want := paused
	switch {
	case f.Filled && f.serves(a, f.to.Name):
		want = placement{slot: f.to.Name, floor: f.floor(), resumed: true}
	case f.allMoved():
		want = placement{slot: f.from.Name}
	}
	for _, feature := range features {
		if feature.place != nil {
			want = feature.place(f, a, want)
		}
	}
	return want
}

// wouldWakeAutoscaler says that the empty new slot's own HPA may not know of its pause yet.
// It leaves zero alone, but would raise that count to its user's minimum, past the surge.
func (f flight) wouldWakeAutoscaler(count int32) bool {
	return f.to.Spec == 0 && slices.ContainsFunc(f.autoscalers, func(a *scaler) bool {
		unaware := a.paused() && !a.SawPause || a.frozen && !f.PauseProven
		return unaware && a.Slot() == f.to.Name && f.original(a).Min > count
	})
}

// allowedOn bounds one slot's count by its own HPA, which may allow fewer than its twin's.
func (v *view) allowedOn(s *slot, n int32) int32 {
	if a := v.autoscalerFor(s); a != nil {
		return min(n, a.Max)
	}
	return v.withinMaximum(n)
}

// scale lists a write of replicas.
func (p *pass) scale(s *slot, count int32) {
	if s.Missing {
		return
	}
	f := p.flight()
	if count < s.Spec && s.pods.Running() < s.Spec {
		f.ExpectPods(s.Name, s.Spec)
	}
	p.write(machine.Action{Object: s.Object, Scale: &machine.Scale{From: s.Spec, To: count}, UndoesWriter: f.writerUndoneByScale(s, count)})
}
