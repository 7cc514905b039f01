// Package canary guards the rollouts of one ordinary Deployment: it lets a new template out step by step, and turns a bad one back.
//
// Kubernetes does the rolling, and no pod template is written. With maxUnavailable at 0, maxSurge is the share of the new pods.
// A long minReadySeconds keeps those from counting as available, so that no old pod goes. A paused Deployment whose
// newest ReplicaSet is empty keeps the one before it filled.
//
// Each pass takes the record from the Deployment, works out the next, and writes that together with the levers that follow from it.
// So a write that fails is simply worked out again.
package canary

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// Decision is what a pass comes to.
type Decision struct {
	machine.Decision
	// Record is as it stands once the actions are done.
	Record record.Rollout
	// Awaits is what a gate still waits for. New and Old name the ReplicaSets of the template and of the last good version.
	Awaits, New, Old string
}

// Decide works out the next step. The caller owes it what it owes a handover's.
func Decide(state machine.State, obs Observation, now time.Time) (Decision, error) {
	if obs.Deployment == nil {
		return Decision{Decision: machine.Decision{Forget: true}}, nil
	}
	p := &pass{Observation: obs, d: obs.Deployment, n: obs.Deployment.Replicas, state: state.At(now), now: now}
	if p.state.Guarded == nil {
		p.state.Guarded = &machine.Guarded{}
	}
	if p.blocker = p.recoverRecord(); p.blocker == nil {
		p.noteEdits()
		p.trackTemplate()
		p.obeyRequest()
		p.advance()
		p.planWrites()
	}
	err := p.announce()
	if p.alarms = slices.DeleteFunc(p.alarms, func(at time.Time) bool { return !at.After(now) }); len(p.alarms) > 0 {
		p.out.Wake = slices.MinFunc(p.alarms, time.Time.Compare)
	}
	p.out.State, p.out.Record, p.out.New, p.out.Old = p.state, p.rec, p.newest().Name, p.good().Name
	return p.out, err
}

// Read says how a Deployment stands by its record alone, and decides nothing.
func Read(obs Observation, now time.Time) Decision {
	p := &pass{Observation: obs, d: obs.Deployment, state: machine.State{Guarded: &machine.Guarded{}}, now: now}
	if p.d == nil {
		return Decision{Decision: machine.Decision{State: machine.State{Phase: machine.Steady}}}
	}
	// Without the config of its coordinator, only the record tells that a rule asks for it.
	p.blocker, p.Wanted = p.recoverRecord(), obs.Wanted || p.d.Annotations[keys.Hold] == ""
	if good := p.rec.LastGood(); good.Template != "" {
		p.Sets = []ReplicaSet{{Object: machine.Object{Name: good.Images}, Revision: good}}
	}
	if p.state.Phase, _ = p.phase(); p.stall() != nil {
		p.state.Phase, p.state.Stall = machine.Stalled, p.stall()
	}
	if ended := len(p.rec.History); ended > 0 {
		p.state.Last = &p.rec.History[ended-1]
	}
	return Decision{Decision: machine.Decision{State: p.state}, Record: p.rec, Old: p.good().Name}
}

// AtRest says that a Deployment's record tells of no release, so that a decision needs no ReplicaSet.
func AtRest(d *Deployment) bool {
	r, err := record.ParseRollout(d.Annotations[keys.Rollout])
	return err == nil && r.Release == nil && r.Template == d.Revision.Template
}

// pass is one decision.
type pass struct {
	Observation
	d *Deployment
	// n is the Deployment's count.
	n     int32
	state machine.State
	now   time.Time
	// rec is the record as it becomes, and blocker why it must be left alone.
	rec     record.Rollout
	blocker *machine.Stall
	// resumed says that someone has just lifted a pause of ours.
	resumed bool
	alarms  []time.Time
	out     Decision
}

// passed says whether a moment has come, and otherwise asks to be woken then.
func (p *pass) passed(moment time.Time) bool {
	p.alarms = append(p.alarms, moment)
	return !moment.After(p.now)
}

// guards says that its rollouts are to be guarded, and can be.
func (p *pass) guards() bool {
	return p.Wanted && p.Restore == nil && !p.restored() && p.d.Levers.MaxSurge != ""
}

func (p *pass) restored() bool {
	return strings.HasPrefix(p.d.Annotations[keys.Hold], record.HoldByRestore)
}

// holdReason is empty unless someone has stopped its releases.
func (p *pass) holdReason() string {
	if text, held := p.d.Annotations[keys.Hold]; held && text != "false" {
		return cmp.Or(text, "true")
	}
	return p.rec.Hold
}

// setOf returns the ReplicaSet of a template, or the zero value.
func (p *pass) setOf(template string) ReplicaSet {
	if at := slices.IndexFunc(p.Sets, func(s ReplicaSet) bool { return s.Revision.Template == template }); at >= 0 {
		return p.Sets[at]
	}
	return ReplicaSet{}
}

func (p *pass) newest() ReplicaSet { return p.setOf(p.d.Revision.Template) }

// good is the ReplicaSet to go back to. It has no name if there is none.
func (p *pass) good() ReplicaSet {
	if good := p.rec.LastGood().Template; good != p.d.Revision.Template {
		return p.setOf(good)
	}
	return ReplicaSet{}
}

// old counts the pods of the other templates.
func (p *pass) old() (spec, ready int32) {
	for _, s := range p.Sets {
		if s.Revision.Template != p.d.Revision.Template {
			spec, ready = spec+s.Spec, ready+s.ready()
		}
	}
	return spec, ready
}
