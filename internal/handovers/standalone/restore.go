package standalone

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubewrite"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/driver"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/keys"
)

// RestoreOptions tune Restore.
type RestoreOptions struct {
	DryRun bool
	// NoHold is for when no copy will run again.
	NoHold bool
	// Patience is how long a running coordinator gets to restore by itself. It is set to zero once none has.
	Patience *time.Duration
	// PassedOn gets the UID of each autoscaler that a running coordinator keeps for a time.
	PassedOn map[string]bool
	// Did hears of each write.
	Did func(step string)
}

// Restore ends a handover in flight where it stands, by the machine's own code.
// The hold goes first, so that a running copy stops moving replicas.
func (w Workload) Restore(ctx context.Context, options RestoreOptions) error {
	hold := record.HoldByRestore + " at " + time.Now().UTC().Format(time.RFC3339)
	var holdErr error
	if !options.NoHold && len(w.objects.Existing()) > 0 {
		if !options.DryRun {
			holdErr = w.holdForRestore(ctx, hold)
		}
		if holdErr == nil {
			options.Did("leave a hold")
		}
		if holdErr == nil && !options.DryRun {
			w.awaitCoordinator(ctx, options)
		}
	}
	restore := &driver.Restore{Hold: hold, DryRun: options.DryRun, Now: time.Now, Did: func(a machine.Action) { options.Did(a.String()) }}
	if err := restore.Run(ctx, restoring{workload.Applier{Client: w.cluster.client, Objects: &w.objects}, w.cluster.catalog, restore}); err != nil {
		return err
	}
	for _, a := range w.Autoscalers {
		if !options.DryRun {
			holdErr = errors.Join(holdErr, a.LostMinimum(w.Namespace))
		}
	}
	return holdErr
}

// awaitCoordinator lets one that runs give the autoscalers back, since it alone can see them through the warm-up of new pods.
func (w Workload) awaitCoordinator(ctx context.Context, options RestoreOptions) {
	for _, h := range w.objects.HPAs {
		if a := workload.Autoscaler(h); a.AsRecorded().ScaleDown == a.ScaleDown && !a.HasPausedTarget() || *options.Patience == 0 {
			continue
		}
		var now *kube.HPA
		if wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, *options.Patience, true, func(ctx context.Context) (done bool, err error) {
			now, err = w.cluster.client.Autoscaler(ctx, h)
			return now == nil || now.Annotations[keys.Undo] == "", err
		}) != nil {
			*options.Patience = 0
		} else if now != nil && now.Annotations[keys.Freeze] != "" {
			options.PassedOn[h.UID] = true
			options.Did(fmt.Sprintf("the coordinator keeps %s from scaling on the warm-up of new pods, and then puts it back as you wrote it. To have that at once, run `handover restore %s -n %s` again",
				h.Object(h.Kind()).Argument(), w.Key.Name, w.Namespace))
		}
	}
}

// holdForRestore waits for no other command, since a restore is the last resort. The records are about to go,
// so a request behind the hold says where the replicas were going, to a coordinator that has no store.
func (w Workload) holdForRestore(ctx context.Context, hold string) error {
	object, err := w.recipient()
	if err != nil {
		return err
	}
	changes := []machine.Annotate{{Key: keys.Hold, Value: hold}, {Key: keys.Command, Value: hold}}
	if records := w.records(); len(records) > 0 && w.Request.Text == "" && w.Named == "" && !w.NameUnclear {
		request := fmt.Sprintf("%s %s %s %s", handover.Switch, latestPlan(records).To, handover.AfterRestore, time.Now().UTC().Format(time.RFC3339Nano))
		changes = append(changes, machine.Annotate{Key: keys.Request, Value: request})
	}
	if err := kubewrite.Annotate(ctx, w.cluster.client, w.objects.Target(object), kube.CommandManager, changes...); err != nil {
		return fmt.Errorf("cannot annotate %s %s: %w", object.Kind, object.Name, err)
	}
	return nil
}

// restoring is the cluster as a restore sees it.
type restoring struct {
	workload.Applier
	catalog *workload.Catalog
	restore *driver.Restore
}

// Read always lists the pods, since no watch counts them.
func (r restoring) Read(ctx context.Context, _ bool) (obs handover.Observation, cachedPods bool, err error) {
	if *r.Objects, err = r.catalog.Gather(r.Objects.Key, r.restore.State()).Refresh(ctx, r.Client, true); err != nil {
		return obs, false, err
	}
	return r.Objects.Describe().Observation, false, nil
}
