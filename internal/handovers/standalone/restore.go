package standalone

import (
	"context"
	"time"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/handovers/driver"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/keys"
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
			holdErr = w.post(ctx, fsm.Annotate{Key: keys.Hold, Value: hold})
		}
		if holdErr == nil {
			options.Did("leave a hold")
		}
	}
	restore := &driver.Restore{Hold: hold, DryRun: options.DryRun, Now: time.Now, Did: func(a fsm.Action) { options.Did(a.String()) }}
	if err := restore.Run(ctx, restoring{workload.Applier{Client: w.cluster.client, Objects: &w.objects}, w.cluster.catalog, restore}); err != nil {
		return err
	}
	return holdErr
}

// restoring is the cluster as a restore sees it.
type restoring struct {
	workload.Applier
	catalog *workload.Catalog
	restore *driver.Restore
}

// Read always lists the pods, since no watch counts them.
func (r restoring) Read(ctx context.Context, _ bool) (obs fsm.Observation, cachedPods bool, err error) {
	if *r.Objects, err = r.catalog.Gather(r.Objects.Key, r.restore.State()).Refresh(ctx, r.Client, true); err != nil {
		return obs, false, err
	}
	return r.Objects.Describe().Observation, false, nil
}
