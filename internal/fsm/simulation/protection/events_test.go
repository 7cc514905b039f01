package protection

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

type event struct {
	name   string
	weight int
	happen func(w *world, arg int)
}

var events = []event{
	{"release", 5, onTarget(func(w *world, _ int) { w.release(healthy) })},
	{"broken release", 2, onTarget(func(w *world, arg int) { w.release(neverPulled + release(arg%2)) })},
	{"release mended", 2, onTarget(func(w *world, _ int) { w.target.release = healthy })},
	{"load", 4, func(w *world, arg int) { w.need, w.oracle.behind = int32(2+arg), 0 }},
	{"metrics", 1, func(w *world, _ int) { w.blind = !w.blind; w.excuse() }},
	{"opt in or out", 1, func(w *world, _ int) { w.protect = !w.protect; w.excuse(); w.oracle.movedAt = w.now }},
	{"target deleted or made", 1, (*world).toggleTarget},
	{"autoscaler deleted or made", 1, (*world).toggleAutoscaler},

	{"mishap", 5, func(w *world, arg int) {
		w.mishaps = append(append(w.mishaps, slices.Repeat([]mishap{none}, arg/5)...), conflict+mishap(arg%5))
	}},
	{"restart", 2, func(w *world, arg int) { w.restart(time.Duration(arg*arg) * tick) }},
	{"store lost", 2, func(w *world, arg int) { w.takeOver(nil, arg) }},
	{"failover", 2, func(w *world, arg int) {
		store := w.leader.standbys
		w.leader.standbys = w.leader.store
		w.takeOver(store, arg)
	}},
	{"policy refuses a floor", 1, func(w *world, _ int) {
		w.refuses = func(a machine.Action) bool {
			return a.Patch != nil && a.Patch.Min > max(w.autoscaler.Min, w.written.Min, 1)
		}
		w.excuse()
	}},

	{"minimum edited", 2, onAutoscaler((*world).editMinimum)},
	{"behavior edited", 2, onAutoscaler((*world).editBehavior)},
	{"replaced", 1, onAutoscaler(func(w *world, _ int) { w.replace(w.autoscaler); w.excuse() })},
	{"record stripped", 1, onAutoscaler((*world).stripRecord)},
	{"self-heal", 2, (*world).selfHeal},

	{"pause", 4, onAutoscaler((*world).pause)},
	{"resume", 1, onAutoscaler(func(w *world, _ int) { w.autoscaler.pause = "" })},
	{"restore", 1, onAutoscaler((*world).restore)},
}

func onTarget(happen func(*world, int)) func(*world, int) {
	return func(w *world, arg int) {
		if w.target != nil {
			happen(w, arg)
		}
	}
}

func onAutoscaler(happen func(*world, int)) func(*world, int) {
	return func(w *world, arg int) {
		if w.autoscaler != nil {
			happen(w, arg)
		}
	}
}

func (w *world) release(r release) {
	t, o := w.target, &w.oracle
	t.template, t.release, t.observed = t.template+1, r, false
	o.rollout, o.movedAt, o.owed, o.broken = true, w.now, false, r != healthy
	o.due = w.protect && w.unhindered() && t.count(isReady) > 0
}

// unhindered says that nothing stands in the way of a freeze.
func (w *world) unhindered() bool {
	opposed := w.reverter != nil || w.refuses != nil
	return !opposed && !w.blind && w.autoscaler != nil
}

func (w *world) toggleTarget(int) {
	if w.excuse(); w.target == nil {
		w.createTarget()
	} else {
		w.target = nil
	}
}

func (w *world) toggleAutoscaler(int) {
	if w.excuse(); w.autoscaler == nil {
		w.createAutoscaler()
	} else {
		w.autoscaler = nil
	}
	w.oracle.movedAt = w.now
}

// takeOver starts a copy with another store, whose deadlines begin anew.
func (w *world) takeOver(store []byte, arg int) {
	// With neither the record nor the store, nobody could know what the user wrote.
	if a := w.autoscaler; a != nil && a.ours && a.freeze == "" {
		return
	}
	w.leader.store, w.oracle.recordSeen = store, ""
	w.oracle.oldStore, w.oracle.due = store != nil, false
	w.restart(time.Duration(arg) * tick)
	w.oracle.movedAt, w.oracle.unattended, w.oracle.behind = w.now, true, 0
}

// editMinimum is a server-side apply, so a minimum that equals ours is known to be the user's too.
func (w *world) editMinimum(arg int) {
	a, count := w.autoscaler, int32(1+arg)
	// One that goes from ours and back to it between two looks is taken for ours.
	if a.ours && count == a.ourMin && a.Min != count {
		return
	}
	a.minShared = a.ours && a.Min == count
	a.Min, a.MinUnset, w.written.Min, w.written.MinUnset = count, false, count, false
	w.countEdit()
}

func (w *world) editBehavior(arg int) {
	a := w.autoscaler
	switch arg % 3 {
	case 0:
		a.Tuned, w.written.Tuned = true, true
	case 1:
		a.Up, w.written.Up = "Min", "Min"
	default:
		a.Down, w.written.Down = "Min", "Min"
	}
	a.spec, w.written = a.stored(w.kind), w.written.stored(w.kind)
	w.countEdit()
}

// replace is `kubectl replace` with the user's manifest.
func (w *world) replace(a *scaler) {
	a.object = object{spec: w.written}
	w.countEdit()
}

// stripRecord waits until the coordinator has read the record, for the reason given in takeOver.
func (w *world) stripRecord(int) {
	if a := w.autoscaler; a.freeze == w.oracle.recordSeen {
		a.freeze = ""
		w.countEdit()
	}
}

func (w *world) selfHeal(arg int) {
	expired, _ := json.Marshal(record.Pause{Until: w.now}) // plain fields
	w.reverter = []func(*scaler){
		func(a *scaler) { a.Min, a.MinUnset, a.Idle = w.written.Min, w.written.MinUnset, w.written.Idle },
		func(a *scaler) { a.spec = w.written },
		func(a *scaler) { a.object = object{spec: w.written, pause: a.pause} },
		func(a *scaler) { a.pause = string(expired) },
	}[arg%4]
	w.excuse()
}

// pause is `handover pause`.
func (w *world) pause(arg int) {
	pause := record.Pause{Until: w.now.Add(time.Duration(2+arg*3) * tick), Only: []string{"", "", "up", "down"}[arg%4]}
	text, _ := json.Marshal(pause) // plain fields
	if w.autoscaler.pause = string(text); pause.Only != "" {
		w.oracle.due, w.oracle.owed = false, false
	}
	// A command has no store to make up for a stripped record.
	if a := w.autoscaler; !a.ours || a.freeze != "" {
		w.runCommand(false)
	}
}

func (w *world) restore(int) {
	a := w.autoscaler
	if a.ours && a.freeze == "" {
		return
	}
	if w.runCommand(true); w.reverter == nil {
		w.asWritten()
	}
	w.excuse()
	w.countEdit()
}
