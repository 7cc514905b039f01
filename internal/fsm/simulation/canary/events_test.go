package canary

import (
	"maps"
	"time"

	"github.com/handover-dev/handover/internal/fsm/canary"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/keys"
)

type event struct {
	name   string
	happen func(w *world, arg int)
}

// release is there twice, to be more common.
var events = []event{
	{"release", (*world).release}, {"release", (*world).release},
	{"helm rollback", func(w *world, _ int) { w.setTemplate(w.served[len(w.served)-1]) }},
	{"undo", func(w *world, _ int) {
		// It brings back the annotations that the ReplicaSet had, and refuses a Deployment that is paused.
		if good := w.setOf(w.served[len(w.served)-1]); !w.levers.Paused && good.template != w.template {
			w.annotations = maps.Clone(good.annotations)
			w.setTemplate(good.template)
		}
	}},
	{"restart", func(w *world, _ int) {
		if t := w.template; !w.levers.Paused {
			t.restarts = len(w.sets)
			w.setTemplate(t)
		}
	}},
	{"scale", func(w *world, arg int) { w.replicas, w.generation, w.scaledAt = int32(2+2*arg), w.generation+1, w.now }},
	{"approve", func(w *world, _ int) {
		if r := w.record().Release; r != nil && r.Gate != nil && r.Stall == nil {
			w.request(canary.Continue)
		}
	}},
	{"abort", func(w *world, _ int) { w.request(canary.Abort) }},
	{"resume", func(w *world, _ int) {
		// A tool that applies the bad template again, with paused: false.
		if w.levers.Paused && w.resumes < machine.MostReverts-1 {
			w.levers.Paused, w.writer, w.generation, w.resumes = false, "kustomize-controller", w.generation+1, w.resumes+1
			if w.now.Before(w.awayUntil) {
				w.unheld, w.gated = true, false
			}
		}
	}},
	{"kill", func(w *world, arg int) {
		if w.now.Before(w.awayUntil.Add(tick)) {
			return
		}
		if w.awayUntil, w.adopt, w.check, w.seen = w.now.Add(time.Duration(arg)*tick), true, (steps.Check{}), ""; arg%2 == 0 {
			w.state = machine.State{}
		}
		w.killedAt = w.now
	}},
}

func (w *world) record() *record.Rollout {
	if text := w.annotations[keys.Rollout]; text != w.recordText {
		w.parsed, _ = record.ParseRollout(text)
		w.recordText = text
	}
	return &w.parsed
}

func (w *world) request(verb string) {
	if w.annotations[keys.Request] != "" {
		return
	}
	w.annotations[keys.Request], w.generation = verb+" "+canary.Subject(*w.record())+" "+w.now.Add(time.Duration(w.generation)).Format(time.RFC3339Nano), w.generation+1
	if r := w.record().Release; verb == canary.Continue && r != nil && r.Approval {
		w.approved = w.template.version
	}
}

func (w *world) release(arg int) {
	w.versions++
	w.setTemplate(template{version: w.versions, quality: []quality{healthy, healthy, neverReady, crashesLate, answersErrors, healthy}[arg%6]})
}

func (w *world) setTemplate(t template) {
	if t != w.template {
		w.noteTemplate(t)
		w.template, w.generation = t, w.generation+1
	}
}
