package protection

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

const (
	// fightMemory is how long a revert counts, and editsOfAFight how many are taken for a fight.
	fightMemory   = 5 * time.Minute
	editsOfAFight = 3
	// mostWrites is for a fightMemory in which nothing happens but reverts.
	mostWrites = 16
)

// oracle is what the checks remember.
type oracle struct {
	// rollout lasts from a release until its pods are warm, and the autoscaler is seen live.
	rollout bool
	// due says that a release is to be protected. That is owed once the coordinator has seen it,
	// and for one that was broken, once a pod of it is ready.
	due, owed, broken bool
	// oldStore says that the store is another copy's, and has not been written since.
	oldStore bool
	// movedAt is the last moment from which a deadline may be counted.
	movedAt time.Time
	// unattended says that the last tick had no coordinator at work.
	unattended bool
	// excusedAt is when something last entitled the autoscaler to act on its memory.
	excusedAt time.Time
	// edits counts changes that may be taken for a fight, the last at editedAt.
	edits    int
	editedAt time.Time
	// behind counts the ticks for which real load has gone without its pods.
	behind     int
	optedIn    bool
	recordSeen string
	// writes are those since the last event.
	writes []time.Time
}

// excuse notes something after which the rollout at hand may go unprotected.
func (w *world) excuse() {
	o := &w.oracle
	o.due, o.owed, o.excusedAt = false, false, w.now
}

func (w *world) countEdit() {
	o := &w.oracle
	if w.now.Sub(o.editedAt) > 2*fightMemory {
		o.edits = 0
	}
	o.edits, o.editedAt = o.edits+1, w.now
	// Edits that leave nothing of ours cannot be told from a restore.
	if a := w.autoscaler; a.ours && a.freeze == "" && a.spec == w.written {
		w.excuse()
	}
}

func (w *world) inFight() bool {
	o := w.oracle
	return w.reverter != nil || o.edits >= editsOfAFight && w.now.Sub(o.editedAt) <= 2*fightMemory
}

// pausedByHand says which directions a user wants stopped now.
func (w *world) pausedByHand() autoscaler.Directions {
	var pause record.Pause
	if text := w.autoscaler.pause; text == "" || json.Unmarshal([]byte(text), &pause) != nil || !pause.Until.After(w.now) {
		return autoscaler.Directions{}
	}
	return autoscaler.Directions{Up: pause.Only != "down", Down: pause.Only != "up"}
}

// check runs after the coordinator's turn. Most is asked only of one that is up, and whose writes get through.
func (w *world) check(attended bool) {
	o, paused := &w.oracle, w.pausedByHand()
	if w.inFight() {
		w.excuse()
	}
	if o.unattended || paused != (autoscaler.Directions{}) {
		o.movedAt = w.now
	}
	if paused.Up != paused.Down || !attended && o.due {
		o.due, o.owed = false, false
	}
	over := w.target == nil || w.target.warm(w.now)
	o.owed = o.owed && !over
	if o.unattended = !attended; !attended {
		// Writes that keep failing end a protection.
		if o.behind = 0; w.leader.writeError != "" {
			o.owed = false
		}
		return
	}
	if t := w.target; o.due && (!o.broken || t.count(func(p pod) bool { return t.isNew(p) && isReady(p) }) > 0) {
		o.owed, o.due = true, false
	}
	if over {
		held := w.frozen() != autoscaler.Directions{} || paused != autoscaler.Directions{}
		o.owed, o.rollout = false, o.rollout && held
	}
	w.capacity(paused)
	w.autoscalingComesBack(paused)
	w.neverSilent(paused)
}

// capacity wants the count held, but for what real load adds.
func (w *world) capacity(paused autoscaler.Directions) {
	o, a, want := &w.oracle, w.autoscaler, paused
	if o.owed {
		want = autoscaler.Directions{Up: true, Down: true}
	}
	if live := want.Up && a.Up != disabled || want.Down && a.Down != disabled; live && !w.inFight() {
		w.fail("Capacity", fmt.Sprintf("the autoscaler is live, and should be held: %+v", want))
	}
	if o.behind++; !o.owed || paused.Up || w.target.spec >= w.need {
		o.behind = 0
	}
	if o.behind > 2 {
		w.fail("Capacity", fmt.Sprintf("real load needs %d pods, and has %d", w.need, w.target.spec))
	}
}

// checkCount sees each change that the autoscaler makes.
func (w *world) checkCount(count int32, latest, because recommendation, attended bool) {
	o, before := w.oracle, w.target.spec
	if attended && o.owed && count < before {
		w.fail("Capacity", fmt.Sprintf("the count fell from %d to %d in mid-rollout", before, count))
	}
	if w.frozen().Up && count > max(before, w.written.Min, mostLoad) {
		w.fail("Surge", fmt.Sprintf("a floor of %d is more than any load needed", count))
	}
	jumps := count > max(before, latest.count, w.autoscaler.Min)
	if jumps && because.heldBack && because.at.After(o.excusedAt) {
		w.fail("Surge", fmt.Sprintf("the count jumped from %d to %d, which was wanted during the freeze", before, count))
	}
}

func (w *world) autoscalingComesBack(paused autoscaler.Directions) {
	frozen, o := w.frozen(), w.oracle
	if beyondPause := frozen.Up && !paused.Up || frozen.Down && !paused.Down; !beyondPause {
		return
	}
	const guarantee = "Autoscaling comes back"
	still := w.now.Sub(o.movedAt)
	switch {
	case !o.rollout, !w.protect, w.target == nil, paused != autoscaler.Directions{}:
		w.fail(guarantee, "it is frozen, and nothing asks for that")
	case w.target.rolledOut() && still > warmUp+tick:
		w.fail(guarantee, "it is frozen after the warm-up")
	case still > deadline+tick:
		w.fail(guarantee, "it is frozen past the deadline")
	}
}

// neverSilent wants a cause and a next step for a rollout or a pause that is not held.
func (w *world) neverSilent(paused autoscaler.Directions) {
	a, t := w.autoscaler, w.target
	unprotected := w.protect && t.describe().Replacing
	if paused != (autoscaler.Directions{}) {
		unprotected = paused.Up
	}
	if stall := w.leader.state.Stall; unprotected && a.Up != disabled && (stall == nil || stall.Next == "") {
		w.fail("Never silent", "the autoscaler is live, and nothing says why")
	}
}

func (w *world) checkWrite(action machine.Action) {
	o := &w.oracle
	if action.Object.Kind != w.kind || action.Scale != nil {
		w.fail("Opt-in", "a write to something else than the autoscaler: "+action.String())
	}
	if o.optedIn = o.optedIn || w.protect || w.autoscaler.pause != ""; !o.optedIn {
		w.fail("Opt-in", "nobody asked to "+action.String())
	}
	o.writes = append(o.writes, w.now)
	if n := len(o.writes) - mostWrites; n > 0 && w.now.Sub(o.writes[n-1]) < fightMemory {
		w.fail("No fights", fmt.Sprintf("more than %d writes in %s", mostWrites, fightMemory))
	}
}

func (w *world) asWritten() {
	if a := w.autoscaler; a != nil && a.object != (object{spec: w.written}) {
		w.fail("Autoscaling comes back", fmt.Sprintf("it is %+v, and its user wrote %+v", a.object, w.written))
	}
}

// quiet wants no write at rest, not even after a restart.
func (w *world) quiet() {
	w.oracle.writes = nil
	w.restart(0)
	if w.elapse(warmUp); len(w.oracle.writes) > 0 || w.leader.state.Phase != machine.Steady && w.autoscaler != nil {
		w.fail("Quiet", fmt.Sprintf("%d writes at rest, in phase %s", len(w.oracle.writes), w.leader.state.Phase))
	}
}
