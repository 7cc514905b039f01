package canary

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/canary"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/keys"
)

const (
	tick     = 2 * time.Second
	patience = 10 * time.Second
	deadline = 2 * time.Minute
)

var (
	strategies = []record.Levers{
		{MaxSurge: "25%", MaxUnavailable: "25%", Deadline: 600}, {MaxSurge: "1", MaxUnavailable: "0", Deadline: 600},
		{MaxSurge: "100%", MaxUnavailable: "0", Deadline: 600, MinReady: 4}, {MaxSurge: "0", MaxUnavailable: "1", Deadline: 600},
	}
	stepLists = [][]steps.Step{
		{{Percent: 10, Soak: 30 * time.Second, CheckEvery: 4 * time.Second}, {Percent: 50, Approval: true}},
		{{Percent: 25, Approval: true, CheckEvery: 4 * time.Second}}, nil,
	}
)

// setup picks from the lists above.
type setup struct {
	Strategy, Steps int
	Replicas        int32
	RollsBack       bool
}

// world is the cluster, a coordinator, and what the checks remember.
type world struct {
	cluster
	setup
	// user has the fields as the user last wrote them.
	user     record.Levers
	wanted   bool
	versions int

	// The coordinator is away until then. Adopt is set until its first pass.
	awayUntil time.Time
	state     machine.State
	adopt     bool
	check     steps.Check
	decision  canary.Decision
	// wake is when it looks again although seen has not changed.
	wake time.Time
	seen string

	// parsed is the record whose text that is.
	parsed     record.Rollout
	recordText string

	oracle
	transcript []string
	failure    string
}

func newWorld(s setup, transcript []string) *world {
	w := &world{setup: s, user: strategies[s.Strategy], wanted: true, adopt: true, versions: 1, transcript: transcript}
	w.cluster = cluster{now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), generation: 1, template: template{version: 1}, replicas: s.Replicas, levers: w.user, annotations: map[string]string{}}
	w.served, w.awayUntil = []template{w.template}, w.now.Add(20*time.Second)
	w.elapse(30 * time.Second)
	return w
}

func (w *world) log(who, text string) {
	if w.transcript == nil {
		return
	}
	var sets []string
	for _, s := range w.sets {
		if s.spec > 0 {
			sets = append(sets, fmt.Sprintf("%s %d/%d", s.name, w.ready(s), s.spec))
		}
	}
	w.transcript = append(w.transcript, fmt.Sprintf("%s %-6s %-90s %s of %d, %s", w.now.Format("04:05"), who, text, strings.Join(sets, ", "), w.replicas, w.state.Phase))
}

func (w *world) settings() machine.Settings {
	return machine.Settings{Steps: stepLists[w.Steps], RollBackOnStall: w.RollsBack, ProgressDeadline: deadline, Patience: patience, Probation: patience, WarmUp: 30 * time.Second}
}

func (w *world) observe() canary.Observation {
	obs := canary.Observation{Namespace: "shop", Workload: "web", Coordinator: "handover", Wanted: w.wanted, Settings: w.settings(), Check: w.check, Adopt: w.adopt}
	obs.Deployment = &canary.Deployment{
		Object: machine.Object{Kind: machine.KindSlot, Name: "web", UID: "web"}, Generation: w.generation, Revision: w.template.revision(), Replicas: w.replicas,
		Observed: w.observed == w.generation, Levers: w.levers, Writer: w.writer, Annotations: maps.Clone(w.annotations),
	}
	for _, s := range w.sets {
		obs.Sets = append(obs.Sets, canary.ReplicaSet{
			Object: machine.Object{Kind: machine.KindReplicaSet, Name: s.name}, Revision: s.revision(), Created: s.created, Reused: s.reused,
			Spec: s.spec, Ready: w.ready(s), Available: w.available(s), MinReady: s.minReady, SizedFor: s.desired, Record: s.annotations[keys.Rollout],
		})
		if s.template != w.template || len(s.pods) == 0 {
			continue
		}
		switch first := slices.MinFunc(s.pods, time.Time.Compare).Add(startTime); {
		case s.quality == neverReady && w.now.After(first):
			obs.Trouble = machine.Trouble{Cause: "ImagePull", Hard: true, Since: first}
		case s.quality == crashesLate && !w.now.Before(first.Add(lateCrash)):
			obs.Trouble, obs.Restart.At = machine.Trouble{Cause: "CrashLoop", Hard: true, Since: first.Add(lateCrash)}, first.Add(lateCrash)
		}
	}
	return obs
}

// coordinate makes one pass, if anything has changed or an alarm is due, and says whether it wrote.
func (w *world) coordinate(restore *canary.Restore) (wrote bool) {
	seen := w.digest()
	if restore == nil && (w.now.Before(w.awayUntil) || seen == w.seen && (w.wake.IsZero() || w.now.Before(w.wake))) {
		return false
	}
	obs, state := w.observe(), w.state
	if obs.Restore = restore; restore != nil {
		obs.Coordinator, state = "", machine.State{}
	}
	d, err := canary.Decide(state, obs, w.now)
	if err != nil {
		w.fail("the machine", err.Error())
	}
	if r := w.record().Release; d.State.Phase == machine.Waiting && (r == nil || r.Gate == nil) {
		w.fail("An approval is asked for only when it can be given", "the gate is not on record")
	}
	if len(d.Actions) > 0 {
		w.apply(d.Actions[0])
		d.State = d.State.Did(d.Actions[0], w.now)
	}
	if restore != nil {
		return len(d.Actions) > 0
	}
	if w.state, w.decision, w.adopt, w.wake, w.seen = d.State, d, false, d.Wake, seen; d.Check != nil {
		if w.check, w.seen = *d.Check, ""; w.template.quality == answersErrors {
			w.check.Verdict = steps.Failed
		} else {
			w.check.Verdict = steps.Passed
		}
	}
	return len(d.Actions) > 0
}

// digest changes with all that a watch would bring.
func (w *world) digest() string {
	text := strconv.AppendInt(nil, w.generation<<20+w.observed, 36)
	for _, s := range w.sets {
		text = append(text, byte(s.spec), byte(w.ready(s)), byte(w.available(s)))
	}
	if s := w.setOf(w.template); s != nil && s.quality == neverReady && len(s.pods) > 0 && w.now.After(s.pods[0].Add(startTime)) {
		text = append(text, '!')
	}
	return string(text)
}

func (w *world) apply(a machine.Action) {
	w.log("write", a.String())
	w.writes++
	if a.Scale != nil {
		w.resize(w.sets[slices.IndexFunc(w.sets, func(s *replicaSet) bool { return s.name == a.Object.Name })], a.Scale.To)
		return
	}
	if w.levers = a.Steer.To; w.levers.Deadline <= w.levers.MinReady || canary.Surge(w.levers, 100) == 0 && w.levers.MaxUnavailable == "0" {
		w.fail("the API server", fmt.Sprintf("refuses %+v", w.levers))
	}
	for _, change := range a.Steer.Annotations {
		if w.annotations[change.Key] = change.Value; change.Value == "" {
			delete(w.annotations, change.Key)
		}
	}
	w.generation++
}

// settle lets the controller and the coordinator answer each other. The controller is the quicker.
func (w *world) settle() {
	for range 60 {
		for before := ""; before != w.digest(); w.checkMoment(false) {
			before = w.digest()
			w.sync()
		}
		if wrote := w.coordinate(nil); !wrote && (w.seen != "" || w.now.Before(w.awayUntil)) {
			return
		}
		w.checkMoment(true)
	}
	w.fail("No fights", "the coordinator and the controller never agree")
}

func (w *world) elapse(length time.Duration) {
	for end := w.now.Add(length); w.failure == "" && w.now.Before(end); w.now = w.now.Add(tick) {
		w.lastReady, w.lastServing = -1, -1
		w.settle()
		w.checkSettled()
	}
}
