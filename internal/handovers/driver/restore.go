package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

const (
	// restoreSteps is many times what a restore takes with nobody else writing.
	restoreSteps = 40
	restoreRetry = 100 * time.Millisecond
)

// Restore ends a handover in flight where it stands. It is the handover's own
// machine, started from the records in the cluster and with no store.
type Restore struct {
	// Hold begins with [record.HoldByRestore].
	Hold   string
	DryRun bool
	Now    func() time.Time
	// Did hears of each write, or in a dry run of each that could come first.
	Did func(machine.Action)

	state    machine.State
	decision machine.Decision
	begun    bool
	over     bool
}

// State names the slots to read, even once their records are gone.
func (r *Restore) State() machine.State { return r.state }

// Run writes until the handover is over.
func (r *Restore) Run(ctx context.Context, cluster Cluster[handover.Observation]) error {
	var writer Writer
	var failed error
	for range restoreSteps {
		step := Driver[handover.Observation]{Cluster: cluster, Machine: r, Writer: &writer, ListPods: true}
		if err := step.Decide(ctx); err != nil || r.over {
			return err
		}
		if r.DryRun {
			for _, action := range r.decision.Actions {
				r.Did(action)
			}
			return nil
		}
		if _, failed = step.Write(ctx); failed != nil {
			time.Sleep(restoreRetry)
		}
	}
	return fmt.Errorf("not restored after %d steps: %w", restoreSteps, cmp.Or(failed, errors.New("another writer keeps undoing it")))
}

// Decide implements [Machine].
func (r *Restore) Decide(obs handover.Observation) (plan Plan, err error) {
	// Field ownership may outlast the record, so the machine says when it is over.
	if r.over = !obs.Marked() && r.state.Handover == nil; r.over {
		return Plan{}, nil
	}
	obs.Adopt, obs.Hold = !r.begun, r.Hold
	r.decision, err = handover.Decide(r.state, obs, r.Now())
	return Plan{Actions: r.decision.Actions}, err
}

// Save implements [Machine].
func (r *Restore) Save() { r.state, r.begun = r.decision.State, true }

// Learn implements [Machine].
func (r *Restore) Learn(attempt Attempt) {
	if r.state = attempt.After(r.state, r.Now()); attempt.Answer == Accepted {
		r.Did(attempt.Action)
	}
}
