// Package driver runs a machine against a cluster: read, decide, save, write.
//
// It has the rules that keep a write safe, whichever machine asks for it:
//   - a write rests on a fresh read, and the next write on another
//   - pods are listed before a write that adds any
//   - the state is saved before the write that follows from it
//   - a write that fails holds up no other
//
// It knows no client and no store, so that the coordinator, `handover restore`
// and the simulation all run this code. Nor does it know a machine's state or
// observation: all that machines have in common is [machine.Action].
package driver

import (
	"context"
	"errors"
	"slices"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// readsPerRun keeps one workload from holding a worker for ever.
const readsPerRun = 8

// ErrMoreToDo says that Run has used up its turn, and should be called again.
var ErrMoreToDo = errors.New("more to do")

// Cluster is the objects of one workload.
type Cluster[Observation any] interface {
	// Read asks the API server, and no cache, for all that a write may depend on.
	// Pods are the exception, since they are costly to list: unless listPods is set
	// a cache may count them, and cachedPods then says that a list could tell more.
	Read(ctx context.Context, listPods bool) (obs Observation, cachedPods bool, err error)
	Applier
}

// Machine is the decisions for one workload, with its state and where that is kept.
type Machine[Observation any] interface {
	// Decide leaves the state as it is, since the driver may drop the plan and ask again.
	Decide(Observation) (Plan, error)
	// Save makes the last decision the state, and stores it. It cannot fail: a
	// broken store must not leave an HPA paused.
	Save()
	// Learn takes in how a write was answered.
	Learn(Attempt)
}

// Plan is what a machine wants written.
type Plan struct {
	// Actions are in order of preference, and each is safe by itself.
	Actions []machine.Action
	// First, if set, goes before the actions.
	First *Preparation
}

// Preparation is a write that is no action, such as creating a declared HPA.
type Preparation struct {
	Apply func(context.Context) (Answer, error)
	// Retry says that the last write failed, so a fresh read has not helped.
	Retry bool
}

func (p Plan) addsPods() bool { return machine.Decision{Actions: p.Actions}.AddsPods() }

// Driver is one turn of a machine on a workload.
type Driver[Observation any] struct {
	Cluster Cluster[Observation]
	Machine Machine[Observation]
	// Writer outlasts the turn. Each machine of a workload has its own.
	Writer *Writer
	// ListPods has the next read list the pods. A caller that expects growth saves a read by setting it.
	ListPods bool

	plan  Plan
	reads int
}

// Run decides and writes until nothing is left to write, or something fails.
func (d *Driver[Observation]) Run(ctx context.Context) error {
	for {
		if err := d.Decide(ctx); err != nil {
			return err
		}
		if more, err := d.Write(ctx); !more {
			return err
		}
	}
}

// Decide is the first half of a step: it reads, decides and saves.
func (d *Driver[Observation]) Decide(ctx context.Context) error {
	d.plan = Plan{}
	for d.reads < readsPerRun {
		d.reads++
		obs, cachedPods, err := d.Cluster.Read(ctx, d.ListPods)
		if err != nil {
			return err
		}
		plan, err := d.Machine.Decide(obs)
		if err != nil {
			return err
		}
		// Surge rests on every pod being known, even one that a cache has not seen.
		if d.ListPods = plan.addsPods(); d.ListPods && cachedPods {
			continue
		}
		d.Machine.Save()
		d.plan = plan
		return nil
	}
	return ErrMoreToDo
}

// Write is the second half: it makes one write of the plan that Decide saved, and
// drops the rest. It reports whether another step should follow at once.
func (d *Driver[Observation]) Write(ctx context.Context) (more bool, err error) {
	plan := d.plan
	d.plan = Plan{}
	if first := plan.First; first != nil {
		var answer Answer
		if answer, err = first.Apply(ctx); answer == Accepted {
			return true, nil
		} else if answer != Denied && !first.Retry {
			return false, err
		}
	}
	if len(plan.Actions) == 0 {
		return false, err
	}
	last := d.Writer.Write(ctx, d.Cluster, plan.Actions, d.Machine.Learn)
	if last.Answer != Accepted {
		return false, last.Err
	}
	rest := Plan{Actions: slices.DeleteFunc(slices.Clone(plan.Actions), func(a machine.Action) bool { return a == last.Action })}
	d.ListPods = rest.addsPods()
	// What comes after a count is up to the controllers, whose writes bring the next turn.
	return len(plan.Actions) > 1 || last.Action.Scale == nil, nil
}
