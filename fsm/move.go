package fsm

import "slices"

// actMoving lists the writes of a handover that is going ahead.
func (p *pass) actMoving() {
	h := p.state.Handover
	if h.Finishing {
		p.out.Actions = append(p.out.Actions, p.finishingActions()...)
		return
	}
	to, from := p.pair(h.Plan.To)
	if p.awaitsRise(to) {
		return
	}
	if p.post(p.movingPosture) {
		p.clearRequest()
	}
	if !h.Recorded || p.obs.ReadError != "" {
		return
	}
	p.switchTraffic(to, from)
	limits := p.obs.Settings.limits(h.Plan.N)
	if (!h.Filled || from.Spec > 0) && p.refillMoving(limits, to, from) {
		return
	}
	limits = p.fitQuota(limits, to, from)
	if count := p.oldCount(to, from, p.obs.Settings.DrainStep); count < from.Spec {
		p.scale(from, count)
	}
	// Once the old slot is empty, the count is the HPA's or the user's again.
	if count := p.allowedOn(to, min(limits.grown(to, from), max(p.share(), p.risenShare(to, from)))); count > to.Spec && (!h.Filled || from.Spec > 0) && !p.wouldWakeHPA(to, count) {
		p.scale(to, count)
	}
}

// wouldWakeHPA says that the empty slot's own HPA may not know of its pause yet.
// It leaves zero alone, but would raise that count to its minimum, past the surge.
func (p *pass) wouldWakeHPA(to Slot, count int32) bool {
	return to.Spec == 0 && slices.ContainsFunc(p.obs.Autoscalers, func(a Autoscaler) bool {
		return a.slot() == to.Name && a.paused() && !a.SawTarget && a.Min > count
	})
}

// fitQuota gives up the surge once it is refused, where the settings allow moving
// without it. A ReplicaSet that always wants more than fits backs off for up to
// 1000 seconds, and a pod that the other slot frees does not wake it.
func (p *pass) fitQuota(l limits, to, from Slot) limits {
	h := p.state.Handover
	if h.NoSurge = (h.NoSurge || to.Refusal != "" && !p.operatorScales()) && l.keep < l.n; !h.NoSurge {
		return l
	}
	l.ceiling = l.n
	a := p.autoscalerFor(to.Name)
	// It keeps what a refill would give it again.
	fits := max(to.Replicas, to.running(), l.grown(to, from))
	if h.Plan.back() || from.Missing || p.routedTo(to) {
		fits = max(fits, l.keep-p.sharing(from).ready())
	}
	if to.Refusal != "" && fits < to.Spec && (a == nil || a.paused()) && !h.Filled {
		p.scale(to, fits)
	}
	return l
}

// oldCount is the fewest replicas that the old slot may be given now.
func (p *pass) oldCount(to, from Slot, drainStep int32) int32 {
	h := p.state.Handover
	limits := p.obs.Settings.limits(h.Plan.N)
	switch {
	case !h.Quiet || h.Filled && !p.resumed() || p.unserved(to, from) != "" || p.operatorWouldRush(limits, to):
		return from.Spec
	case !p.trafficLeft(to):
		// Replicas beyond N would keep the new slot from filling.
		return limits.shrunk(from, Slot{}, drainStep)
	}
	return max(limits.shrunk(from, to, drainStep), h.Plan.N-p.share())
}

func (p *pass) movingPosture(a Autoscaler) posture {
	h := p.state.Handover
	to, from := p.pair(h.Plan.To)
	switch {
	case h.Filled && p.serves(a, to.Name):
		return posture{slot: to.Name, floor: p.floor(), cap: p.capFor(a, to, from), resumed: true}
	case !h.Filled && p.mayFollow(a, to):
		if !p.isFollowing(a) && to.Spec > h.Left[to.Name] {
			// Only what comes from now on is the HPA's word on the load.
			h.leave(to.Name, to.Spec)
		}
		return posture{slot: to.Name, cap: p.capFor(a, to, from), upOnly: true}
	case h.Filled && from.Spec == 0:
		return posture{slot: from.Name}
	default:
		return posture{}
	}
}

// refillMoving makes up for pods that someone took away or that stopped being
// ready, on the slot whose version is known to work.
func (p *pass) refillMoving(l limits, to, from Slot) bool {
	h := p.state.Handover
	switch a := p.autoscalerFor(to.Name); {
	case p.routedTo(from) && !from.Missing:
		return p.refill(l, l.keep, from, p.sharing(to))
	case h.Filled || h.Plan.back() || from.Missing || p.routedTo(to):
		return p.refill(l, l.keep, to, p.sharing(from))
	case a != nil && p.isFollowing(*a):
		// A rise in load is met on the new slot, and never revives the old one.
		return p.refill(l, min(l.keep, h.Left[from.Name]+to.ready()), from, to)
	}
	return p.refill(l, l.keep, from, to)
}

// refill brings the two slots to level ready pods by growing one, and reports
// whether that takes a write.
func (p *pass) refill(l limits, level int32, side, other Slot) bool {
	want := p.allowedOn(side, level-other.ready())
	if want <= side.Spec || side.Missing {
		return false
	}
	// Pods that are not ready give way. Where removing them is not safe, or
	// not lasting, capacity comes before surge.
	if room := l.ceiling - want; other.Spec > room && !other.updating() && !p.operatorScales() {
		p.scale(other, room)
		want = l.ceiling - other.Spec
	}
	if want > side.Spec {
		p.scale(side, want)
	}
	return true
}

// operatorWouldRush keeps the old slot whole until the new one is full. The
// Milvus operator empties the old slot once the new one has as many pods
// ready, so each early step of ours would bring its drop forward.
func (p *pass) operatorWouldRush(l limits, to Slot) bool {
	return p.operatorScales() && to.Spec >= l.n && to.proven() < l.n && l.keep == l.n && to.Refusal == ""
}

// unserved names a Service that would lose its pods if the old slot drained.
func (p *pass) unserved(to, from Slot) string {
	if to.Service != "" || from.Spec == 0 || p.obs.Traffic != nil {
		return ""
	}
	return from.Service
}

// finishingActions give the HPAs back, and only then remove the records. The
// new slot's goes last, as the one that tells a successor how far we came.
func (p *pass) finishingActions() []Action {
	plan := p.state.Handover.Plan
	actions := p.giveBack(plan.To)
	if len(actions) > 0 || len(p.rejectionWrites()) > 0 {
		return actions
	}
	if plan.Outcome == Aborted && p.obs.Named == plan.From && p.obs.Hold == "" {
		return []Action{{Object: p.obs.Mailbox(), Annotate: &Annotate{Key: AnnotationHold, Value: HoldByAbort}}}
	}
	return p.disown(plan.To)
}
