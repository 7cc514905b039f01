package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
)

// event is one thing that a user, a rival or a fault does. Its argument is 0 to 11.
type event struct {
	name   string
	weight int
	happen func(w *world, arg int)
}

var events = []event{
	{"release", 8, func(w *world, _ int) { w.release(false) }},
	{"release a broken image", 4, func(w *world, _ int) { w.release(true) }},
	{"update a slot in place", 2, func(w *world, arg int) { w.update(w.slots[arg%2], w.next()) }},
	{"give a slot its twin's image", 1, func(w *world, arg int) { w.update(w.slots[arg%2], w.slots[1-arg%2].version) }},
	{"name or switch to a slot", 4, func(w *world, arg int) { w.choose(w.slots[arg%2]) }},
	{"hold", 2, func(w *world, _ int) { w.hold = "held" }},
	{"continue", 2, func(w *world, _ int) { w.hold = ""; w.ask("continue") }},
	{"abort", 2, func(w *world, _ int) { w.ask("abort") }},
	{"restore", 1, func(w *world, _ int) { w.restore() }},
	{"restore, by a copy that runs", 1, func(w *world, _ int) { w.hold = record.HoldByRestore }},
	{"remove or return the label", 1, func(w *world, _ int) { w.unlabelled = !w.unlabelled }},
	{"pause by hand", 3, (*world).pauseByHand},
	{"resume", 1, (*world).resumeByHand},
	{"the config declares a minimum", 1, func(w *world, arg int) { w.declaredMin = int32(arg/2 + 1) }},

	{"the load changes", 4, func(w *world, arg int) { w.load = int32(arg + 1) }},
	{"the HPA begins a sync", 1, func(w *world, arg int) {
		if h := w.someHPA(arg); h != nil {
			w.runHPA(h)
		}
	}},
	{"a sync of the HPA hangs", 1, func(w *world, arg int) { w.hangSync(arg) }},
	{"the metrics go, or come back", 1, func(w *world, _ int) { w.blind = !w.blind }},
	{"a pod crashes", 2, func(w *world, arg int) { w.crashPod(w.slots[arg%2]) }},
	{"pods stop ending, or end again", 1, func(w *world, _ int) { w.podsNeverEnd = !w.podsNeverEnd }},
	{"a quota", 1, func(w *world, arg int) { w.quota = w.Replicas + int32(arg%3) }},
	{"the HPA controller stops, or starts", 1, func(w *world, _ int) { w.controllerDown = !w.controllerDown }},
	{"a Service selects one slot", 1, func(w *world, arg int) { w.serviceOn = w.slots[arg%2].name }},
	{"a slot is deleted, or made anew", 1, func(w *world, arg int) { w.toggleSlot(w.slots[arg%2]) }},
	{"the check changes its verdict", 2, func(w *world, arg int) {
		w.verdict = []steps.Verdict{steps.Passed, steps.Failed, steps.Inconclusive}[arg%3]
	}},
	{"GitOps reverts the Service", 1, func(w *world, arg int) {
		revert := func() bool {
			reverts := w.Service && w.routed != "blue"
			if reverts {
				w.routed = "blue"
			}
			return reverts
		}
		if revert(); arg >= 9 {
			w.reverter = revert
		}
	}},
	{"time passes", 6, func(w *world, arg int) { w.elapse(time.Duration(arg*arg) * 10 * time.Second) }},
	{"the clock jumps", 1, func(w *world, arg int) { w.jump(time.Duration(arg-6) * time.Hour) }},

	{"a manifest sets replicas", 2, func(w *world, arg int) { w.rivalScales(w.slots[arg%2], int32(arg/2), "gitops") }},
	{"the user edits an HPA's maximum", 1, func(w *world, arg int) { w.editHPA(arg, func(s *hpaSpec) { s.max = max(s.min, int32(arg+3)) }) }},
	{"the user edits an HPA's minimum", 1, func(w *world, arg int) { w.editHPA(arg, func(s *hpaSpec) { s.min = min(s.max, int32(arg/2+1)) }) }},
	{"GitOps reverts an HPA", 2, func(w *world, arg int) { w.revertHPA(arg, arg >= 6) }},
	{"an HPA is replaced", 1, func(w *world, arg int) { w.replaceHPA(arg) }},
	{"GitOps reverts an HPA for ever", 1, func(w *world, arg int) { w.reverter = func() bool { return w.revertHPA(arg, arg >= 6) } }},
	{"GitOps pins a count for ever", 1, func(w *world, arg int) { w.pin(w.slots[arg%2]) }},
	{"GitOps keeps a nudge for ever", 1, func(w *world, _ int) {
		w.reverter = func() bool {
			reverts := w.operated() && w.nudge == ""
			if reverts {
				w.nudge = "exported"
			}
			return reverts
		}
	}},
	{"a record is garbled or forged", 1, func(w *world, arg int) { w.forge(arg) }},

	{"kill -9", 5, func(w *world, _ int) { w.restart(w.copy.stored) }},
	{"the store is lost", 3, func(w *world, _ int) { w.restart(machine.State{}) }},
	{"kill -9, and a wait for the old Lease", 2, func(w *world, _ int) {
		w.restart(w.copy.stored)
		w.restart(handover.Follow(w.copy.state, w.observe(w.readHPAs()), w.now))
	}},
	{"a standby copies the store", 2, func(w *world, _ int) { w.copy.older = w.copy.stored }},
	{"a standby takes over with its outdated store", 2, func(w *world, _ int) { w.restart(w.copy.older) }},
	{"the pod watch falls behind", 3, func(w *world, _ int) {
		w.copy.stalePods = &[2]handover.Slot{w.readSlot(w.slots[0]), w.readSlot(w.slots[1])}
	}},
	{"the next answer is lost", 2, func(w *world, _ int) { w.copy.loseAnswer = true }},
	{"writes of one kind are refused", 1, func(w *world, arg int) {
		w.copy.refuse = func(a machine.Action) bool { return (a.Scale != nil) == (arg%2 == 0) }
	}},
}

func (w *world) active() *deployment {
	if w.named != "" {
		return w.slot(w.named)
	}
	if d := w.slot(w.copy.state.Active); d != nil {
		return d
	}
	return w.slots[0]
}

func (w *world) update(d *deployment, version int) {
	if !d.missing && d.version != version {
		d.earlier = append(d.earlier, d.version)
		d.version, d.dirty, d.released, d.hasRun = version, true, w.now, false
	}
}

func (w *world) release(broken bool) {
	idle, version := w.twin(w.active()), w.next()
	w.broken[version] = broken
	w.update(idle, version)
	// To put the rejected version back after this is to ask for it again.
	delete(w.oracle.rejected, idle.name)
	if w.named != "" {
		w.choose(idle)
	}
}

func (w *world) choose(d *deployment) {
	if w.named == "" {
		w.ask("switch " + d.name)
	} else if w.named != d.name {
		w.named, w.rolling = d.name, true
		delete(w.oracle.rejected, d.name)
	}
}

func (w *world) ask(request string) {
	w.request = request + " " + strconv.Itoa(w.next())
	if slot, switches := strings.CutPrefix(request, "switch "); switches {
		delete(w.oracle.rejected, slot)
	} else if request == "continue" {
		clear(w.oracle.rejected)
	}
}

func (w *world) crashPod(d *deployment) {
	if i := slices.IndexFunc(d.pods, func(p pod) bool { return p.state == available }); i >= 0 {
		// Nobody can know of a crash before the status shows it.
		d.pods[i].state = starting
		w.syncDeployment(d)
	}
}

func (w *world) toggleSlot(d *deployment) {
	if d.missing || !w.twin(d).missing {
		*d = deployment{name: d.name, uid: w.next(), version: d.version, released: w.now, missing: !d.missing, dirty: true, writer: "user"}
	}
}

func (w *world) jump(by time.Duration) {
	w.now = w.now.Add(by)
	w.shiftMemories(by)
	w.oracle.clockJumped = w.oracle.clockJumped || by > 0
	w.copy.state, w.copy.resting = w.copy.state.Shift(by), false
	for i := range w.copy.holders {
		w.copy.holders[i].state = w.copy.holders[i].state.Shift(by)
	}
}

func (w *world) someHPA(arg int) *hpa {
	if len(w.hpas) == 0 {
		return nil
	}
	return w.hpas[arg%len(w.hpas)]
}

// editHPA patches one bound. An edit that changes nothing leaves no trace, and
// one that the API server would refuse is not made.
func (w *world) editHPA(arg int, edit func(*hpaSpec)) {
	h := w.someHPA(arg)
	if h == nil {
		return
	}
	was := h.hpaSpec
	edit(&h.hpaSpec)
	h.edited = h.edited || h.hpaSpec != was
	// A bound that equals our floor cannot be told from it.
	undos := []record.Undo{}
	if record, err := record.Parse(h.record); err == nil {
		undos = append(undos, *record.Undo)
	}
	if u, found := w.readHPA(h).UndoOfFreeze(); found {
		undos = append(undos, u)
	}
	for _, state := range []machine.State{w.copy.state, w.copy.older} {
		if state.Handover != nil {
			undos = append(undos, state.Handover.Undos[strconv.Itoa(h.uid)])
		}
	}
	if slices.ContainsFunc(undos, func(u record.Undo) bool {
		return h.min != was.min && h.min == u.Floor
	}) {
		h.hpaSpec = was
	}
	if h.min != was.min {
		h.wanted.min = h.min
	}
	if h.max != was.max {
		h.wanted.max = h.max
	}
	h.wanted.min, h.version = min(h.wanted.min, h.wanted.max), w.next()
	w.oracle.sawMaximum(w)
}

func (w *world) revertHPA(arg int, record bool) bool {
	h := w.someHPA(arg)
	if h == nil || h.hpaSpec == h.wanted && (!record || h.record+h.freeze == "") {
		return false
	}
	h.hpaSpec, h.version, h.edited = h.wanted, w.next(), true
	if record {
		h.record, h.freeze, h.ours = "", "", false
	}
	w.oracle.reverted = true
	w.log("gitops", "reverts "+h.name)
	return true
}

func (w *world) replaceHPA(arg int) {
	if h := w.someHPA(arg); h != nil {
		w.oracle.reverted = true
		*h = hpa{name: h.name, uid: w.next(), version: w.next(), hpaSpec: h.wanted, wanted: h.wanted, late: h.late, edited: true}
	}
}

func (w *world) pin(d *deployment) {
	count := d.spec
	w.reverter = func() bool {
		if d.spec == count || d.missing {
			return false
		}
		w.rivalScales(d, count, "gitops")
		return true
	}
}

func (w *world) forge(arg int) {
	h := w.someHPA(arg)
	if h == nil {
		return
	}
	const lie = `{"version":1,"coordinator":"handover","from":%q,"to":%q,"n":%d,"started":"2029-01-01T00:00:00Z","outcome":"completed","undo":{"target":%q,"minReplicas":1,"aim":"x"}}`
	own := h.wanted.target
	h.record = []string{"{", fmt.Sprintf(lie, own, "payments", 5, own), fmt.Sprintf(lie, own, w.twin(w.slot(own)).name, 5000, own)}[arg%3]
	h.version, h.edited, w.oracle.forged = w.next(), true, true
	// Over a handover that was taken from the same lie, it passes for our own record.
	if d, found := directionIn(h.record); found && d.started.Equal(w.oracle.started) && h.frozen() {
		w.oracle.freezeForgotten = true
	}
}

// heal ends every fault, and answers what Handover asks.
func (w *world) heal() {
	clear(w.broken)
	w.verdict = steps.Passed
	w.podsNeverEnd, w.quota, w.controllerDown, w.serviceOn, w.reverter, w.copy.refuse = false, 0, false, "", nil, nil
	for _, d := range w.slots {
		if d.missing {
			w.toggleSlot(d)
		}
	}
	if len(w.hpas) == 2 {
		for i := range w.hpas {
			w.editHPA(i, func(s *hpaSpec) { s.max = max(w.hpas[0].max, w.hpas[1].max, w.maximum()) })
		}
	}
	for i := range w.hpas {
		w.resumeByHand(i)
	}
	w.log("user", "ends every fault")
	w.elapse(3 * time.Hour)
	for range 3 {
		switch s := w.copy.state; {
		case s.Phase == machine.Held, s.Phase == machine.Waiting, s.Stall != nil && s.Stall.Reason == machine.RolledBackReason:
			w.hold = ""
			w.ask("continue")
		case s.Stall != nil && s.Stall.Reason == machine.AmbiguousActive:
			w.ask("switch green")
		default:
			return
		}
		w.log("user", w.request)
		w.elapse(time.Hour)
	}
}
