package simulation

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/handover-dev/handover/fsm"
)

// process is the coordinator. Its pass is cut into steps, so that others can
// act between its read of the HPAs, its read of the slots and its write.
type process struct {
	state, stored, older fsm.State
	adopt, afterGap      bool
	wake                 time.Time
	writeError           string
	check                fsm.Check

	// resting says that last, the latest observation, called for no write.
	resting bool
	last    fsm.Observation

	read    bool
	hpas    []fsm.Autoscaler
	pending []fsm.Action

	// stalePods, if set, has the counts of a pod watch that lags.
	stalePods  *[2]fsm.Slot
	loseAnswer bool
	// refuse, if set, says which writes the API server turns down.
	refuse func(fsm.Action) bool
}

func (w *world) observe(hpas []fsm.Autoscaler) fsm.Observation {
	obs := fsm.Observation{
		Workload: "web", Coordinator: "handover", Settings: w.settings, Autoscalers: hpas,
		Slots: [2]fsm.Slot{w.readSlot(w.slots[0]), w.readSlot(w.slots[1])},
		Named: w.named, Hold: w.hold, Released: w.unlabelled,
		Adopt: w.copy.adopt, AfterGap: w.copy.afterGap, WriteError: w.copy.writeError,
	}
	if obs.Check = w.copy.check; w.Service {
		obs.Traffic = &fsm.Traffic{
			Object: fsm.Object{Kind: fsm.KindService, Name: "web"}, Selectors: [2]string{"blue", "green"}, Writer: "gitops", Ours: w.serviceOurs,
			Selects: [2]bool{w.routed == "blue" && !w.slots[0].missing, w.routed == "green" && !w.slots[1].missing},
		}
	}
	obs.HoldOn = obs.Mailbox()
	obs.Request = fsm.Request{On: obs.Mailbox(), Text: w.request}
	if w.operated() {
		obs.Owner = &fsm.Owner{Object: fsm.Object{Kind: fsm.KindOwner, Name: "owner"}, Rolling: w.rolling, Scales: w.Naming != namingOperator, NudgeKey: "handover.dev/nudge", Nudge: w.nudge}
	}
	return obs
}

func (w *world) stepCoordinator() {
	switch p := &w.copy; {
	case len(p.pending) > 0:
		w.write()
	case !p.read:
		p.hpas, p.read = w.readHPAs(), true
		w.oracle.disturbed = false
	default:
		p.read = false
		w.decide(p.hpas)
	}
}

// passCoordinator is a whole pass, and reports whether it led to anything.
func (w *world) passCoordinator() bool {
	w.oracle.disturbed = false
	changed := w.decide(w.readHPAs())
	wasFailing := w.copy.writeError != ""
	return w.write() || changed || wasFailing != (w.copy.writeError != "")
}

func (w *world) decide(hpas []fsm.Autoscaler) (changed bool) {
	p := &w.copy
	obs := w.observe(hpas)
	// Like the real one, it runs on a change, a timer or a retry, and never polls.
	if p.resting && (p.wake.IsZero() || p.wake.After(w.now)) && sameObservation(obs, p.last) {
		return false
	}
	d, err := w.decideOnCachedPods(&obs)
	if err != nil {
		w.fail("the machine", err.Error())
	}
	for _, t := range d.Transitions {
		if w.transcript != nil {
			w.log("handover", fmt.Sprintf("%s (N=%d): %s", t.To, t.N, t.Cause))
		}
	}
	w.oracle.decided(w, p.state, obs, d)
	changed = len(d.Transitions) > 0
	p.state, p.pending, p.wake, p.adopt, p.afterGap = d.State, d.Actions, d.Wake, false, false
	if d.Check != nil {
		p.check, changed = fsm.Check{Step: d.Check.Step, At: d.Check.At, Verdict: w.verdict, Detail: "as simulated"}, true
	}
	if d.Forget {
		p.state, p.adopt, p.wake, changed = fsm.State{}, true, time.Time{}, false
	}
	if len(d.Actions) == 0 {
		p.writeError = ""
	}
	p.stored, p.last, p.resting = p.state, obs, len(d.Actions) == 0
	return changed
}

// decideOnCachedPods lists the pods only where the real coordinator does.
func (w *world) decideOnCachedPods(obs *fsm.Observation) (fsm.Decision, error) {
	if stale := w.copy.stalePods; stale != nil {
		cached := *obs
		for i := range cached.Slots {
			if !cached.Slots[i].Missing {
				cached.Slots[i].Pods, cached.Slots[i].Terminating = stale[i].Pods, stale[i].Terminating
			}
		}
		if d, err := fsm.Decide(w.copy.state, cached, w.now); !cached.Slots[0].LacksPods() && !cached.Slots[1].LacksPods() && !d.AddsPods() {
			*obs = cached
			return d, err
		}
	}
	return fsm.Decide(w.copy.state, *obs, w.now)
}

func sameObservation(a, b fsm.Observation) bool {
	if a.Slots[0].Spec != b.Slots[0].Spec || a.Slots[1].Available != b.Slots[1].Available || !slices.Equal(a.Autoscalers, b.Autoscalers) {
		return false
	}
	a.Autoscalers, b.Autoscalers, a.Settings, b.Settings = nil, nil, fsm.Settings{}, fsm.Settings{}
	return reflect.DeepEqual(&a, &b)
}

func (w *world) write() (wrote bool) {
	p := &w.copy
	actions := p.pending
	p.pending = nil
	for _, a := range actions {
		if p.refuse != nil && p.refuse(a) {
			p.writeError = "forbidden"
			continue
		}
		before := w.exposure()
		if !w.apply(a) {
			return true
		}
		if w.transcript != nil {
			w.log("handover", a.String())
		}
		w.checkWrite(a, before)
		if !p.loseAnswer {
			p.state, p.writeError = p.state.Did(a, w.now), ""
		} else {
			p.state = p.state.MayHaveDone(a)
		}
		p.loseAnswer = false
		if w.reverter != nil && w.reverter() {
			w.oracle.disturbed = true
		}
		return true
	}
	return false
}

// forgetAsked leaves out of the model the pods of a count that the coordinator cannot know of.
func (w *world) forgetAsked() {
	for _, d := range w.slots {
		d.asked = 0
	}
}

// restart is kill -9 and a start from the given store, through its real encoding.
func (w *world) restart(stored fsm.State) {
	var loaded fsm.State
	text, err := json.Marshal(stored)
	if err == nil {
		err = json.Unmarshal(text, &loaded)
	}
	if again, _ := json.Marshal(loaded); err != nil || !reflect.DeepEqual(text, again) {
		w.fail("the store", "a state does not survive its encoding")
	}
	w.forgetAsked()
	w.copy = process{state: loaded, stored: loaded, older: w.copy.older, adopt: true, afterGap: true, refuse: w.copy.refuse}
}
