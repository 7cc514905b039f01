package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// exposure is where the pods are heading, with no further write.
type exposure struct{ available, running, terminating int32 }

func (w *world) exposure() (e exposure) {
	for i, d := range w.slots {
		after := deployment{version: d.version, pods: append([]pod(nil), d.pods...)}
		// A pod that got ready after the coordinator's read may outlast an available
		// one. The Deployment controller's own rolling update has the same race.
		unseen := d.count(ready, available) - w.oracle.seen[i].Ready
		for _, state := range []podState{ready, available} {
			for j := len(after.pods) - 1; j >= 0 && unseen > 0; j-- {
				if after.pods[j].state == state {
					after.pods[j].state = starting
					unseen--
				}
			}
		}
		for after.running() < d.asked && d.asked > d.spec {
			after.pods = append(after.pods, pod{version: d.version})
		}
		for after.running() > d.spec {
			after.pods[after.victim()].state = terminating
		}
		e.available += after.count(available)
		e.running += d.spec
		e.terminating += after.count(terminating)
	}
	return e
}

func (w *world) checkWrite(a machine.Action, before exposure) {
	o := &w.oracle
	defer o.wrote(w, a)
	w.claimsAreKept(a)
	w.optIn(a)
	if o.disturbed {
		return
	}
	w.noJump(a)
	w.warmedUp(a)
	if w.traffic(a); a.Scale == nil {
		return
	}
	w.gates(a)
	w.staysRejected(a)
	w.capacity(a, before, o.least()-w.unavailable())
	n, surge := min(o.highest, w.maximum()), w.Surge
	if w.SurgePercent {
		surge = percentOf(n, w.Surge)
	}
	w.surge(a, n, n+surge)
}

func (w *world) unavailable() int32 {
	if w.Surge == 0 && w.Unavailable == 0 {
		return 1
	}
	return w.Unavailable
}

func percentOf(n, percent int32) int32 { return (n*percent + 99) / 100 }

func (w *world) capacity(a machine.Action, before exposure, floor int32) {
	// A slot that the Service has left may make room for a refill of the one that has the traffic.
	makesRoom := w.Service && w.routed != a.Object.Name && w.slot(w.routed).spec < floor && a.Scale.To >= floor
	if after := w.exposure(); after.available < before.available && after.available < floor && !makesRoom {
		w.fail("Capacity", fmt.Sprintf("%s leaves %d available, below %d", a, after.available, floor))
	}
	d := w.slot(a.Object.Name)
	// Pods that turned ready after the last status may go in a trim of unready ones.
	seen := w.oracle.seen[slices.Index(w.slots[:], d)]
	if a.Scale.To < a.Scale.From && min(d.count(available), seen.Ready) > a.Scale.To {
		if w.serviceOn == d.name && !w.Service {
			w.fail("Capacity", fmt.Sprintf("%s drains the only slot behind the Service", a))
		}
		for _, h := range w.hpas {
			if h.late != nil && h.late.slot == d && w.oracle.handedBack == "" && !w.oracle.filled(w.twin(d)) && !h.late.knewOfFreeze {
				w.fail("Capacity", fmt.Sprintf("%s while a sync of the HPA is under way", a))
			}
		}
	}
}

func (w *world) surge(a machine.Action, n, ceiling int32) {
	if a.Scale.To < a.Scale.From || w.unlabelled || strings.HasPrefix(w.hold, record.HoldByRestore) {
		return
	}
	if a.Scale.To > n {
		w.fail("Surge", fmt.Sprintf("%s, though N is at most %d", a, n))
	}
	for i, d := range w.slots {
		// An update in place has one pod more, by its own rules. That pod may have begun to end since the read.
		seen := w.oracle.seen[i]
		begun := seen.Updated < seen.Replicas || !seen.Observed
		if slices.ContainsFunc(d.pods, func(p pod) bool { return p.version != d.version && (p.state != terminating || begun) }) {
			ceiling++
		}
	}
	after := w.exposure()
	pods := after.running + after.terminating
	// Capacity comes first: a refill does not wait for terminating pods, nor for
	// pods that cannot be removed safely or for good.
	other := w.oracle.seen[0]
	if other.Name == a.Object.Name {
		other = w.oracle.seen[1]
	}
	if w.Service && (w.routed == a.Object.Name || w.oracle.outcome != record.Completed || w.oracle.to != a.Object.Name) {
		other.Ready = 0
	}
	if a.Scale.To+min(other.Ready, other.Spec, other.Pods-other.Terminating) <= n {
		if pods = after.running; w.operated() || other.Updated < other.Replicas {
			return
		}
	}
	// A slot that is stuck in its own update may lose several pods to one step, so the other gets ahead of it one by one.
	getsAhead := other.Updated < other.Replicas && other.Available < other.Replicas && a.Scale.To == a.Scale.From+1
	if pods > ceiling && !getsAhead {
		w.fail("Surge", fmt.Sprintf("%s makes %d pods, above %d", a, pods, ceiling))
	}
}

// traffic never points at a slot below N, unless the other has nothing at all.
func (w *world) traffic(a machine.Action) {
	if a.Route != nil {
		if d := w.slot(a.Route.Slot); d.count(available) < w.oracle.least() && w.twin(d).spec > 0 {
			w.fail("Capacity", a.String()+", which is below N")
		}
	}
	if a.Scale != nil && a.Object.Name == w.routed && a.Scale.To < min(a.Scale.From, w.oracle.least()) {
		w.fail("Capacity", a.String()+", which has the traffic")
	}
}

// advances says that a write adds replicas in a handover that nobody has stopped or turned back.
func (w *world) advances(a machine.Action) bool {
	o := &w.oracle
	return a.Scale.To > a.Scale.From && o.outcome == record.Completed && !w.slot(o.from).missing && !w.unlabelled && w.hold == "" && o.handedBack != a.Object.Name
}

// gates holds that no step is left behind before it has its pods, its check and its approval.
func (w *world) gates(a machine.Action) {
	o := &w.oracle
	if !w.Steps || !w.advances(a) || a.Object.Name != o.to || o.ungated || w.routed == o.to || o.filled(w.slot(o.to)) {
		return
	}
	// The new slot makes up whatever the old one lacks to N where the old one may not grow.
	if (w.Naming == movingOperator || o.reverted) && a.Scale.To <= o.highest-w.slot(o.from).spec {
		return
	}
	// Steps protect what the old slot serves.
	if from := w.slot(o.from); min(from.spec, from.count(available), o.seen[slices.Index(w.slots[:], from)].Available) == 0 {
		return
	}
	for _, step := range w.settings.Steps {
		open := o.served[o.to] >= percentOf(o.lowest, step.Percent) && (step.CheckEvery == 0 || o.passed) && (!step.Approval || o.approved)
		if !open && a.Scale.To > percentOf(o.highest, step.Percent) {
			w.fail("gates", fmt.Sprintf("%s passes the step of %d%%", a, step.Percent))
		}
	}
}

// staysRejected holds that a version that was rolled back or aborted gets no replicas again unasked.
func (w *world) staysRejected(a machine.Action) {
	o, d := &w.oracle, w.slot(a.Object.Name)
	// While the replicas leave it, it may still have to stand in for pods that the other slot lacks.
	// And a Service that still selects it would otherwise have no pod at all.
	standsIn := a.Scale.From > 0 && o.from == d.name || w.routed == d.name
	bothRejected := o.rejected[w.twin(d).name] == w.twin(d).version
	if a.Scale.To > a.Scale.From && o.rejected[d.name] == d.version && !standsIn && !bothRejected && !o.forged {
		w.fail("a rejected release stays down", fmt.Sprintf("%s, though nobody has asked for v%d again", a, d.version))
	}
}

func (w *world) optIn(a machine.Action) {
	switch {
	case a.Annotate != nil && !strings.HasPrefix(a.Annotate.Key, "handover.dev/"):
		w.fail("Opt-in", a.String()+" is no annotation of ours")
	case w.oracle.disturbed:
	case a.Scale != nil && a.Scale.To > a.Scale.From && a.Scale.To > w.maximumOn(a.Object.Name):
		w.fail("Opt-in", a.String()+" passes the HPA's maximum")
	case a.Patch != nil:
		if slot, _ := record.SlotOf(a.Patch.Target); w.slot(slot) == nil {
			w.fail("Opt-in", a.String()+" reaches outside the workload")
		}
	}
}

// checkStep holds after every step: a paused HPA can be found and given back,
// and the saved minimum is never our floor.
func (w *world) checkStep() {
	if stall := w.copy.state.Stall; (stall != nil) != (w.copy.state.Phase == machine.Stalled) || stall != nil && (stall.Message == "" || stall.Next == "") {
		w.fail("Never silent", "a stall lacks its reason or its next step")
	}
	for _, h := range w.hpas {
		if h.min > h.max {
			w.fail("Autoscaling comes back", "the API server would refuse a minimum above the maximum")
		}
		if _, paused := record.SlotOf(h.target); (paused || h.frozen()) && h.record+h.freeze == "" && !w.oracle.forged {
			w.fail("Autoscaling comes back", h.name+" is paused with no record")
		}
	}
}

// neverSilent holds whenever nothing is left to do at this moment.
func (w *world) neverSilent() {
	s := w.copy.state
	if s.Phase == machine.Steady || s.Phase == "" || s.Phase == machine.Stalled || s.Phase == machine.Held || s.Phase == machine.Waiting || w.unlabelled {
		return
	}
	if idle := w.now.Sub(w.oracle.movedAt); idle > deadline+settle+w.settings.ServiceDelay+w.settings.WarmUp {
		w.fail("Never silent", fmt.Sprintf("%s for %s with no progress and no stall", s.Phase, idle))
	}
}

// autoscalingIsLive holds in a stall and a hold, unless we may not write.
func (w *world) autoscalingIsLive() {
	phase := w.copy.state.Phase
	if !w.marked() || phase != machine.Stalled && phase != machine.Held && phase != machine.Waiting || w.copy.refuse != nil || len(w.hpas) == 0 {
		return
	}
	// At a gate the load is followed for it while the new pods warm up.
	if phase == machine.Waiting && w.ScaleUpOnly && !w.blind && w.now.Sub(w.oracle.movedAt) < w.settings.WarmUp {
		return
	}
	paused, live := false, false
	for _, h := range w.hpas {
		d := w.slot(h.target)
		// With neither its record nor the store, a freeze passes for its user's own policies.
		frozen := h.frozen() && !w.oracle.freezeForgotten && !w.heldByOthers(h)
		paused, live = paused || d == nil || frozen, live || d != nil && d.spec > 0 && !frozen
	}
	empty := w.slots[0].spec+w.slots[1].spec == 0
	if !live && (paused && !empty || !empty && w.reverter == nil && !w.oracle.reverted && w.Layout == loneHPA) {
		w.fail("Autoscaling comes back", fmt.Sprintf("%s with no live autoscaler", phase))
	}
}

// autoscalingCameBack holds at the end.
func (w *world) autoscalingCameBack() {
	for _, h := range w.hpas {
		want := h.wanted
		if w.Layout == loneHPA {
			want.target, _ = record.SlotOf(h.target)
			if d := w.slot(want.target); !w.unlabelled && d.spec == 0 && w.twin(d).spec > 0 {
				want.target = w.twin(d).name
			}
		}
		if w.oracle.forged {
			want.min, want.max, want.behavior = h.min, h.max, h.behavior
		}
		if h.hpaSpec != want || h.record+h.freeze+h.pause != "" || h.ours && !w.oracle.forged {
			w.fail("Autoscaling comes back", fmt.Sprintf("%s ends as %+v with record %q, and its user wrote %+v", h.name, h.hpaSpec, h.record, want))
		}
	}
	if routed := w.slot(w.routed); w.Service && !w.unlabelled && routed.spec == 0 && w.twin(routed).spec > 0 {
		w.fail("Capacity", "the Service is left on an empty slot")
	}
	if w.nudge != "" && !w.rolling && !w.unlabelled {
		w.fail("Autoscaling comes back", "the owner keeps our nudge")
	}
	for _, d := range w.slots {
		if d.record != "" {
			w.fail("Autoscaling comes back", d.name+" keeps a record")
		}
	}
}

// statusIsTrue holds at the end: the slot that users are told is active is the named one, and has the lone HPA.
func (w *world) statusIsTrue() {
	active := w.copy.state.Active
	switch {
	case w.unlabelled:
	case w.named != "" && active != w.named:
		w.fail("every run ends", "the replicas are not on the named slot")
	case w.Layout == loneHPA && w.slots[0].spec+w.slots[1].spec > 0 && w.hpas[0].target != active:
		w.fail("Never silent", fmt.Sprintf("%q is reported as active, and the HPA is on %s", active, w.hpas[0].target))
	}
}

// quiet holds at the end, also over a restart.
func (w *world) quiet() {
	before := w.oracle.writes
	w.restart(w.copy.stored)
	if w.elapse(24 * time.Hour); w.oracle.writes != before {
		w.fail("Quiet", "a write at rest")
	}
}

// mostWritesInAFight is for three hours. A write, three answers and the clean-up in each five minutes are 180.
const mostWritesInAFight = 190

// noFights holds while a rival keeps undoing our writes.
func (w *world) noFights() {
	// A record that tells of what others do among themselves is no part in their fight.
	moves := func() int { return w.oracle.writes - w.oracle.reports }
	before, most := moves(), mostWritesInAFight
	// A handover and a pause by hand each have their own tries.
	if w.copy.state.Handover != nil && slices.ContainsFunc(w.hpas, func(h *hpa) bool { return w.pausedByHand(h).Any() }) {
		most *= 2
	}
	// Where an operator and a rival fill and empty a slot by turns, each answer pauses its HPA, proves that, and gives it back.
	if w.operated() && len(w.hpas) == 2 {
		most *= 3
	}
	// Each try moves at most every replica, and tries back off from a minute to an hour.
	if w.elapse(3 * time.Hour); moves()-before > most {
		w.fail("No fights", fmt.Sprintf("%d writes in three hours", moves()-before))
	}
}
