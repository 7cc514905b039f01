package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/handovers/driver"
)

// process is the coordinator: the real driver and the real decisions. Its pass is cut
// into steps, so that others can act between its read of the HPAs, its read of the
// slots and its write.
type process struct {
	state, stored, older machine.State
	adopt, afterGap      bool
	wake                 time.Time
	writeError           string
	check                steps.Check
	load                 machine.Load
	holders              [2]holder

	// resting says that last, the latest observation, called for no write.
	resting bool
	last    handover.Observation

	// read says that hpas are the first half of an observation.
	read bool
	hpas []autoscaler.Autoscaler
	// fresh is the whole of it, and shown is that with the pods as the driver got them.
	fresh, shown handover.Observation
	decision     machine.Decision
	// pending says that the driver has a write to make, and sent that one reached the cluster.
	pending, sent bool
	driver        driver.Driver[handover.Observation]
	writer        driver.Writer

	// stalePods, if set, has the counts of a pod watch that lags.
	stalePods  *[2]handover.Slot
	loseAnswer bool
	// refuse, if set, says which writes the API server turns down.
	refuse func(machine.Action) bool
}

func (w *world) observe(hpas []autoscaler.Autoscaler) handover.Observation {
	obs := handover.Observation{
		Workload: "web", Coordinator: "handover", Settings: w.settings, Autoscalers: hpas,
		Slots: [2]handover.Slot{w.readSlot(w.slots[0]), w.readSlot(w.slots[1])},
		Named: w.named, Hold: w.hold, Released: w.unlabelled,
		Adopt: w.copy.adopt, AfterGap: w.copy.afterGap, WriteError: w.copy.writeError, Load: w.copy.load,
	}
	if obs.Check = w.copy.check; w.Service {
		obs.Traffic = &handover.Traffic{
			Object: machine.Object{Kind: machine.KindService, Name: "web"}, Selectors: [2]string{"blue", "green"}, Writer: "gitops", Ours: w.serviceOurs,
			Selects: [2]bool{w.routed == "blue" && !w.slots[0].missing, w.routed == "green" && !w.slots[1].missing},
		}
	}
	obs.HoldOn = obs.RequestsOn()
	obs.Request = handover.Request{On: obs.RequestsOn(), Text: w.request}
	if w.operated() {
		obs.Owner = &handover.Owner{Object: machine.Object{Kind: machine.KindOwner, Name: "owner"}, Rolling: w.rolling, Scales: w.Naming != namingOperator, NudgeKey: "handover.dev/nudge", Nudge: w.nudge}
	}
	return obs
}

// measure is a judge of load that is always right. With WarmUp no pod calms down before its time.
func (w *world) measure() (changed bool) {
	p := &w.copy
	asked := p.decision.Measure
	if asked == nil {
		return false
	}
	load := machine.Load{At: p.load.At, Blind: w.blind, Warm: !w.blind && !w.WarmUp}
	if !w.blind && w.load > asked.Count {
		load.Need = w.load
	}
	if load == p.load && !load.At.IsZero() && !load.At.Before(asked.NotBefore) {
		return false
	}
	load.At = w.now
	p.load = load
	return true
}

func (w *world) stepCoordinator() {
	switch p := &w.copy; {
	case p.pending:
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

func (w *world) decide(hpas []autoscaler.Autoscaler) (changed bool) {
	p := &w.copy
	p.writer.AddDenials(hpas)
	p.fresh = w.observe(hpas)
	// Like the real one, it runs on a change, a timer or a retry, and never polls.
	if p.resting && (p.wake.IsZero() || p.wake.After(w.now)) && sameObservation(p.fresh, p.last) {
		return false
	}
	p.driver = driver.Driver[handover.Observation]{Cluster: apiServer{w}, Machine: handoverMachine{w}, Writer: &p.writer}
	if err := p.driver.Decide(context.Background()); err != nil {
		w.fail("the machine", err.Error())
	}
	return !p.decision.Forget && (len(p.decision.Transitions) > 0 || p.decision.Check != nil)
}

// handoverMachine is package handover, with the process's memory and store.
type handoverMachine struct{ *world }

func (w handoverMachine) Decide(obs handover.Observation) (plan driver.Plan, err error) {
	p := &w.copy
	p.shown = obs
	p.decision, err = handover.Decide(p.state, obs, w.now)
	return driver.Plan{Actions: p.decision.Actions}, err
}

func (w handoverMachine) Save() {
	p, d := &w.copy, &w.copy.decision
	for _, t := range d.Transitions {
		if w.transcript != nil {
			w.log("handover", fmt.Sprintf("%s (N=%d): %s", t.To, t.N, t.Cause))
		}
	}
	if len(d.Transitions) > 0 {
		w.oracle.movedAt = w.now
	}
	w.oracle.looked(w.world, &p.shown, d.Actions)
	// The checks learn of a handover from its record, which a fight can hold back.
	if n, h := len(d.Transitions), d.State.Handover; n > 0 && (h == nil || h.Plan.Started.Equal(w.oracle.started)) {
		w.oracle.reported(w.world, d.Transitions[n-1])
	}
	p.state, p.pending, p.wake, p.adopt, p.afterGap = d.State, len(d.Actions) > 0, d.Wake, false, false
	if d.Check != nil {
		p.check = steps.Check{Step: d.Check.Step, At: d.Check.At, Verdict: w.verdict, Detail: "as simulated"}
	}
	if d.Measure == nil {
		p.load = machine.Load{}
	}
	if d.Forget {
		p.state, p.adopt, p.wake = machine.State{}, true, time.Time{}
	}
	if !p.pending {
		p.writeError = ""
	}
	p.stored, p.last, p.resting = p.state, p.shown, !p.pending
}

func (w handoverMachine) Learn(attempt driver.Attempt) {
	p := &w.copy
	p.state, p.writeError = attempt.After(p.state, w.now), ""
	if attempt.Err != nil {
		p.writeError = attempt.Err.Error()
	}
}

// apiServer is the cluster as the coordinator meets it, with the faults between them.
type apiServer struct{ *world }

var (
	errForbidden = errors.New("forbidden")
	errConflict  = errors.New("conflict")
	errTimeout   = errors.New("timeout")
)

// Read takes the pods from a watch that may lag, wherever the real coordinator does.
func (w apiServer) Read(_ context.Context, listPods bool) (obs handover.Observation, cachedPods bool, err error) {
	stale, obs := w.copy.stalePods, w.copy.fresh
	if stale == nil || listPods {
		return obs, false, nil
	}
	for i := range obs.Slots {
		if slot := &obs.Slots[i]; !slot.Missing {
			slot.Pods, slot.Terminating = stale[i].Pods, stale[i].Terminating
		}
	}
	if obs.Slots[0].LacksPods() || obs.Slots[1].LacksPods() {
		return w.copy.fresh, false, nil
	}
	return obs, true, nil
}

func (w apiServer) Apply(_ context.Context, a machine.Action) (driver.Answer, error) {
	p := &w.copy
	if p.refuse != nil && p.refuse(a) {
		return driver.Denied, errForbidden
	}
	p.sent = true
	before := w.exposure()
	for _, h := range w.hpas {
		w.remember(h)
	}
	if !w.apply(a) {
		return driver.Outdated, errConflict
	}
	if w.transcript != nil {
		w.log("handover", a.String())
	}
	w.checkWrite(a, before)
	if w.reverter != nil && w.reverter() {
		w.oracle.disturbed = true
	}
	if p.loseAnswer {
		p.loseAnswer = false
		return driver.Unknown, errTimeout
	}
	return driver.Accepted, nil
}

func sameObservation(a, b handover.Observation) bool {
	if a.Slots[0].Spec != b.Slots[0].Spec || a.Slots[1].Available != b.Slots[1].Available || !slices.Equal(a.Autoscalers, b.Autoscalers) {
		return false
	}
	a.Autoscalers, b.Autoscalers, a.Settings, b.Settings = nil, nil, machine.Settings{}, machine.Settings{}
	return reflect.DeepEqual(&a, &b)
}

func (w *world) write() (sent bool) {
	p := &w.copy
	if !p.pending {
		return false
	}
	p.pending, p.sent = false, false
	// The machine has learned of a failure, and the next step comes when its turn does.
	_, _ = p.driver.Write(context.Background())
	return p.sent
}

// forgetAsked leaves out of the model the pods of a count that the coordinator cannot know of.
func (w *world) forgetAsked() {
	for _, d := range w.slots {
		d.asked = 0
	}
}

// restart is kill -9 and a start from the given store, through its real encoding.
func (w *world) restart(stored machine.State) {
	var loaded machine.State
	text, err := json.Marshal(stored)
	if err == nil {
		err = json.Unmarshal(text, &loaded)
	}
	if again, _ := json.Marshal(loaded); err != nil || !reflect.DeepEqual(text, again) {
		w.fail("the store", "a state does not survive its encoding")
	}
	w.forgetAsked()
	holders := w.copy.holders
	w.copy = process{state: loaded, stored: loaded, older: w.copy.older, adopt: true, afterGap: true, refuse: w.copy.refuse}
	if stored.Phase != "" {
		w.copy.holders[0].state, w.copy.holders[1].state = holders[0].state, holders[1].state
	}
	w.oracle.movedAt = w.now
}
