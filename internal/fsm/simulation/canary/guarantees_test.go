package canary

import (
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/canary"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// oracle is what the checks remember.
type oracle struct {
	// served are the versions that the record has called good.
	served []template
	// approved is the version whose approval was given. gated says that the template came while a healthy version served on all pods.
	approved int
	gated    bool
	// exact says that it came at rest or at a first step, so that the share has to hold from the first pod.
	exact bool
	// unheld says that another template came, or a pause was lifted, while the coordinator was away and could not hold it.
	// So it is if one came at a gate while the good version was short of pods: Kubernetes ends the held ones first.
	unheld bool
	// overtook says that the template came while another was on its way.
	overtook bool
	// lastReady is the count of ready pods a moment ago, and lastServing of those that had been so for the user's minReadySeconds. Both are -1 if time has passed since.
	lastReady, lastServing        int32
	changedAt, scaledAt, killedAt time.Time
	resumes, writes               int
}

func (w *world) fail(guarantee, how string) {
	if w.failure == "" {
		w.log("FAILS", how)
		w.failure = guarantee + ": " + how
	}
}

func (w *world) noteTemplate(next template) {
	r, good := w.record(), w.setOf(w.served[len(w.served)-1])
	calm := r.Release == nil || r.Release.Undone || !r.Release.Open && !r.Release.Back()
	w.gated = len(stepLists[w.Steps]) > 0 && next.version != good.version && calm && good.quality == healthy && w.available(good) == w.replicas && r.Template == w.template.revision().Template
	w.exact = w.gated && (r.Release == nil || r.Release.Undone || r.Release.Step == 0)
	w.unheld = w.decision.Record.Release != nil && (w.unheld || w.now.Before(w.awayUntil) || r.Release != nil && !r.Release.Open && w.available(good) < w.replicas)
	w.changedAt, w.resumes, w.overtook = w.now, 0, r.Release != nil && !r.Release.Undone
}

// checkMoment follows each write of ours and each turn of the controller.
func (w *world) checkMoment(ours bool) {
	r, steps := w.record(), stepLists[w.Steps]
	for _, s := range w.sets {
		if s.name == r.LastGood().Template && w.served[len(w.served)-1] != s.template {
			w.served = append(w.served, s.template)
		}
	}
	// A coordinator that is away cannot hold what begins meanwhile.
	if w.changedAt.Before(w.awayUntil) && !w.changedAt.Before(w.killedAt) || w.changedAt.Equal(w.killedAt) {
		w.gated, w.exact = false, false
	}
	newest, good := w.setOf(w.template), w.setOf(w.served[len(w.served)-1])
	closed := w.gated && w.approved != w.template.version && w.scaledAt.Add(patience).Before(w.changedAt)
	if closed && newest != nil && w.exact && newest.spec > (w.replicas*steps[len(steps)-1].Percent+99)/100 {
		w.fail("The share holds", fmt.Sprintf("%d new pods before the approval", newest.spec))
	}
	if closed && newest != nil && w.exact && w.now.Equal(w.changedAt) && newest.spec > (w.replicas*steps[0].Percent+99)/100 {
		w.fail("The share holds from the first pod", fmt.Sprintf("%d new pods at once", newest.spec))
	}
	if closed && w.ready(good) < w.replicas {
		w.fail("The old pods all serve until the last gate opens", fmt.Sprintf("%d of %d", w.ready(good), w.replicas))
	}
	var ready, serving int32
	for _, s := range w.sets {
		ready, serving = ready+w.ready(s), serving+w.count(s, time.Duration(w.user.MinReady)*time.Second)
	}
	least := w.replicas - canary.Unavailable(w.user, w.replicas)
	if r.Release.Back() && w.overtook {
		// The pods of an overtaken version have to go before the good one's can come.
		least = min(least, w.replicas-1)
	}
	turning := r.Release.Back() && !w.now.Before(r.Release.BackSince.Add(patience)) || r.Release.Back() && (!r.Release.Open || w.user.MaxSurge == "0")
	// The controller by itself ends ready pods that are not available yet. We may neither end those, nor count on them.
	fewerReady, fewerServing := ready < min(w.lastReady, least), serving < min(w.lastServing, least)
	if (fewerReady && fewerServing || ours && (fewerReady || fewerServing)) && !turning && !w.unheld && !w.now.Equal(w.scaledAt) {
		w.fail("Capacity", fmt.Sprintf("ready pods went from %d to %d, and serving ones from %d to %d, of %d", w.lastReady, ready, w.lastServing, serving, w.replicas))
	}
	w.lastReady, w.lastServing = ready, serving
}

// checkSettled follows each tick.
func (w *world) checkSettled() {
	r, newest := w.record(), w.setOf(w.template)
	if w.now.Before(w.awayUntil) || r.Release == nil {
		return
	}
	if r.Release.Undone && newest != nil && newest.spec > 0 {
		w.fail("A rejection lasts", "the rejected version has pods again")
	}
	if w.gated && w.approved != w.template.version && r.Release.Open {
		w.fail("A gate lasts", "it has opened with no approval")
	}
	if w.template == w.served[len(w.served)-1] && !r.Release.Open {
		w.fail("A way back meets no gate", "it is at a step")
	}
	if r.Release.Back() && r.Release.Undone && w.annotations[keys.Note] == "" {
		w.fail("Never silent", "it is paused with no note")
	}
}

// checkEnd follows a long time in which each gate was approved.
func (w *world) checkEnd() {
	active, _ := w.active()
	r, good := *w.record(), w.served[len(w.served)-1]
	bad := w.template.quality == neverReady || w.template.quality == crashesLate
	switch {
	case r.Release == nil && (len(active) != 1 || active[0].template != w.template || active[0].spec != w.replicas):
		w.fail("It comes to rest", "no release is on record, and the template is not rolled out")
	case r.Release.Back() && good.quality == healthy && (!r.Release.Undone || len(active) != 1 || active[0].template != good || active[0].spec != w.replicas):
		w.fail("A rollback brings the last good version back", "it has not")
	case r.Release != nil && w.state.Stall == nil:
		w.fail("Never silent", "it neither ends nor stalls")
	case r.Release != nil && !r.Release.Back() && w.template.quality == healthy:
		w.fail("A healthy version goes out", w.state.Stall.Message)
	case bad && w.RollsBack && good.quality == healthy && !r.Release.Back():
		w.fail("A bad version is turned back", "it is not")
	}
	before := w.writes
	if w.elapse(5 * time.Minute); r.Release == nil || r.Release.Undone {
		if w.writes > before {
			w.fail("Quiet", "it writes at rest")
		}
	} else if w.writes > before+5 {
		w.fail("Quiet", "it writes more than once a minute at a stall")
	}
}

// checkGivenBack ends the guard in one of two ways.
func (w *world) checkGivenBack(byRestore bool) {
	rejected := w.record().Release.Back() && w.record().Release.Undone
	if w.gated = false; byRestore {
		for range 5 {
			w.coordinate(&canary.Restore{Hold: record.HoldByRestore})
			w.sync()
		}
	} else {
		w.wanted, w.seen = false, ""
	}
	w.elapse(time.Minute)
	want := w.user
	if want.Paused = rejected; w.levers != want || !rejected && w.annotations[keys.Rollout]+w.annotations[keys.Note] != "" {
		w.fail("It is given back as its user wrote it", fmt.Sprintf("%+v, %v", w.levers, w.annotations))
	}
}
