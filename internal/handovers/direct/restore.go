package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/handovers/workload"
)

const (
	// restoreSteps is many times what a restore takes with nobody else writing.
	restoreSteps = 40
	restoreRetry = 100 * time.Millisecond
)

// RestoreOptions tune Restore.
type RestoreOptions struct {
	DryRun bool
	// NoHold is for when no copy will run again.
	NoHold bool
	// Did hears of each write.
	Did func(step string)
}

// Restore ends a handover in flight where it stands, by the machine's own code.
// The hold goes first, so that a running copy stops moving replicas.
func (w Workload) Restore(ctx context.Context, options RestoreOptions) error {
	hold := fsm.HoldByRestore + " at " + time.Now().UTC().Format(time.RFC3339)
	var holdErr error
	if !options.NoHold && len(w.objects.Existing()) > 0 {
		if !options.DryRun {
			holdErr = w.SetHold(ctx, hold)
		}
		if holdErr == nil {
			options.Did("leave a hold")
		}
	}
	var state fsm.State
	var writer workload.Writer
	var lastErr error
	for step := range restoreSteps {
		objects, err := w.cluster.catalog.Gather(w.objects.Key, state).Refresh(ctx, w.cluster.client, true)
		if err != nil {
			return err
		}
		obs := objects.Describe().Observation
		obs.Adopt, obs.Hold = step == 0, hold
		// Field ownership may outlast the record, so the machine says when it is over.
		if !obs.Marked() && state.Handover == nil {
			return holdErr
		}
		decision, err := fsm.Decide(state, obs, time.Now())
		if err != nil {
			return err
		}
		if options.DryRun {
			for _, action := range decision.Actions {
				options.Did(action.String())
			}
			return nil
		}
		state, lastErr = decision.State, nil
		for _, attempt := range writer.Write(ctx, w.cluster.client, objects, decision.Actions) {
			if state, lastErr = attempt.After(state, time.Now()), attempt.Err; lastErr == nil {
				options.Did(attempt.Action.String())
			}
		}
		if lastErr != nil {
			time.Sleep(restoreRetry)
		}
	}
	return fmt.Errorf("not restored after %d steps: %w", restoreSteps, cmp.Or(lastErr, errors.New("another writer keeps undoing it")))
}
