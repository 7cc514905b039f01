package protection

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/protection"
	"github.com/handover-dev/handover/internal/handovers/driver"
)

type mishap int

const (
	none mishap = iota
	conflict
	lostRequest
	lostAnswer
	killedBefore
	killedAfter
)

var errMishap = errors.New("the write failed")

// process is the coordinator that leads.
type process struct {
	run
	// store is its own, and standbys that of the other copy.
	store, standbys []byte
	downUntil       time.Time
	// seen is what its last turn ended on. Only a change, an alarm or a failure brings another.
	seen sight
}

type sight struct {
	object  object
	uid     int
	target  protection.Target
	load    machine.Load
	protect bool
}

// run is the machine in a coordinator or in a command. It is lost in a kill.
type run struct {
	world            *world
	command, restore bool

	state         machine.State
	decision      machine.Decision
	writer        driver.Writer
	writeError    string
	begun, failed bool
	killed        bool
}

func (w *world) sight() sight {
	s := sight{target: w.target.describe(), protect: w.protect && w.target != nil}
	if a := w.autoscaler; a != nil {
		s.object, s.uid = a.object, a.uid
	}
	switch {
	case w.leader.state.Phase != machine.Protecting:
	case w.blind:
		s.load.Unknown = "there are no metrics"
	default:
		s.load.Need = w.need
	}
	return s
}

// coordinate reports whether the coordinator is up, and has done all that it meant to.
func (w *world) coordinate() (attended bool) {
	p := &w.leader
	if w.now.Before(p.downUntil) {
		return false
	}
	p.world = w
	alarm := !p.decision.Wake.IsZero() && !p.decision.Wake.After(w.now)
	if idle := p.begun && !p.failed && !alarm; idle && p.seen == w.sight() {
		return true
	}
	if p.failed = p.drive() != nil; p.killed {
		w.restart(2 * tick)
		return false
	}
	return !p.failed
}

func (w *world) restart(after time.Duration) {
	p := &w.leader
	p.run, p.downUntil = run{}, w.now.Add(after)
	if p.store == nil {
		return
	}
	// An old store may tell of a rollout, which costs one warm-up.
	w.oracle.rollout = w.oracle.rollout || w.oracle.oldStore
	if err := json.Unmarshal(p.store, &p.state); err != nil {
		w.fail("the store", err.Error())
	}
}

// runCommand tries again, as the commands do.
func (w *world) runCommand(restore bool) {
	command := run{world: w, command: true, restore: restore}
	for range 10 {
		if command.drive() == nil {
			return
		}
	}
}

func (r *run) drive() error {
	return (&driver.Driver[protection.Observation]{Cluster: r, Machine: r, Writer: &r.writer}).Run(context.Background())
}

func (r *run) Read(context.Context, bool) (protection.Observation, bool, error) {
	w := r.world
	obs := protection.Observation{
		Namespace: "shop", Name: "web", Autoscaler: w.autoscaler.describe(), Adopt: !r.begun, Restore: r.restore,
		Settings: machine.Settings{WarmUp: warmUp, ProgressDeadline: deadline, Patience: patience},
	}
	if !r.command {
		s := w.sight()
		w.leader.seen = s
		obs.Coordinator, obs.WriteError = "handover", r.writeError
		obs.Target, obs.Load, obs.Protect = s.target, s.load, s.protect
	}
	return obs, false, nil
}

func (r *run) Decide(obs protection.Observation) (plan driver.Plan, err error) {
	if r.decision, err = protection.Decide(r.state, obs, r.world.now); err != nil {
		r.world.fail("the machine", err.Error())
	}
	return driver.Plan{Actions: r.decision.Actions}, err
}

func (r *run) Save() {
	d, w := r.decision, r.world
	// A copy that finds no record at its start gives a rollout that is still on a new deadline.
	if !r.begun && !r.command && w.leader.seen.object.freeze == "" {
		w.oracle.movedAt = w.now
	}
	worthStoring := d.State.Protection != nil || r.state.Protection != nil || len(d.Transitions) > 0
	if r.state, r.begun = d.State, true; len(d.Actions) == 0 {
		r.writeError = ""
	}
	if r.command {
		return
	}
	for _, t := range d.Transitions {
		w.log("machine", fmt.Sprintf("%s, since %s", t.To, t.Cause))
	}
	if w.oracle.recordSeen = w.leader.seen.object.freeze; worthStoring {
		w.leader.store, _ = json.Marshal(r.state) // plain fields
		w.oracle.oldStore = false
	}
}

func (r *run) Learn(attempt driver.Attempt) {
	switch r.state = attempt.After(r.state, r.world.now); attempt.Answer {
	case driver.Accepted:
		r.writeError = ""
	case driver.Unknown, driver.Denied:
		r.writeError = attempt.Err.Error()
	case driver.Outdated:
	}
}

func (r *run) Apply(_ context.Context, action machine.Action) (driver.Answer, error) {
	w, fate := r.world, none
	if len(w.mishaps) > 0 && !r.command {
		fate, w.mishaps = w.mishaps[0], w.mishaps[1:]
		w.log("mishap", []string{"none", "conflict", "lost request", "lost answer", "killed before", "killed after"}[fate])
	}
	r.killed = fate == killedBefore || fate == killedAfter
	switch {
	case fate == conflict:
		return driver.Outdated, errMishap
	case fate == lostRequest, fate == killedBefore:
		return driver.Unknown, errMishap
	case w.refuses != nil && w.refuses(action):
		return driver.Denied, errMishap
	}
	w.checkWrite(action)
	w.autoscaler.apply(action)
	w.log("write", action.String())
	if w.revert(); fate != none {
		return driver.Unknown, errMishap
	}
	return driver.Accepted, nil
}
