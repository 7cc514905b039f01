// Package await waits until a rollout or a handover has ended, and says how. It is `handover wait`, and the second half of
// each command that starts a handover.
package await

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// Goal says what to wait for. With the zero value it is the end of whatever is under way.
type Goal struct {
	// To is the Deployment that has to be active, and Image one that it has to run.
	To, Image string
	// Template is the fingerprint of what has been asked for on To. With it, no handover is still to begin.
	Template string
	// Settled says that the handover has to be over, and not only its replicas moved.
	Settled bool
	// ThroughStalls keeps waiting where someone may yet remove the cause.
	ThroughStalls bool
	// Patience is how long a hard cause may last. A handover is judged by it only with FailsEarly.
	Patience   time.Duration
	FailsEarly bool
	// TurnedBack says that it is a success if the guarded Deployment's template is turned back.
	TurnedBack bool
	// NoLogs leaves the containers' last lines out of a failure.
	NoLogs bool
	// needsPods says that a Deployment at zero is no success.
	needsPods bool
	// mayBeGone says that the object deletes itself.
	mayBeGone bool
}

// Object waits for what an argument names: a workload, or one object that rolls.
// The error is [commands.ErrFailed] if it went wrong, and [commands.ErrTimedOut] at the deadline of ctx.
func Object(ctx context.Context, c *view.Cluster, out commands.Output, o view.Object, g Goal) error {
	w, err := waiterFor(ctx, c, o, g)
	if err != nil {
		return err
	}
	return until(ctx, c, out, g, w)
}

// Workload waits until a pair's replicas have moved and their pods have stayed up, or for the rollout of a protected object.
func Workload(ctx context.Context, c *view.Cluster, out commands.Output, filter status.Filter, g Goal) error {
	return until(ctx, c, out, g, workloadWaiter(ctx, c, filter, g))
}

// Rollout waits for one object's own rollout, and asks no coordinator.
func Rollout(ctx context.Context, c *view.Cluster, out commands.Output, o view.Object, g Goal) error {
	return until(ctx, c, out, g, rolloutWaiter(o, g))
}

func waiterFor(ctx context.Context, c *view.Cluster, o view.Object, g Goal) (*waiter, error) {
	switch {
	case g.Template != "" && g.To == "":
		return nil, errors.New("--template needs --to, for the Deployment that has it")
	case o.Kind == view.KindWorkload:
		return workloadWaiter(ctx, c, status.Filter{Namespace: o.Namespace, Name: o.Name}, g), nil
	case o.Kind != view.KindDeployment || g.To != "" || g.Settled:
		return rolloutWaiter(o, g), nil
	}
	// Half of a pair is followed through its handover, since a Deployment with no replicas is always complete by itself.
	d, w, err := pairOf(ctx, c, o)
	switch {
	case w == nil:
		// With no right to see its workload, the label has to do.
		g.needsPods = err != nil && d != nil && d.Labels.Has(keys.Workload)
		return rolloutWaiter(o, g), nil
	case w.Active == o.Name && d.Replicas > 0 && (w.Handover == nil || w.Moved()):
		return rolloutWaiter(o, g), nil
	}
	g.To, g.Template, g.FailsEarly = o.Name, d.Template, true
	client, _ := c.Client() // it has just read the Deployment
	if active, err := client.Deployment(ctx, o.Namespace, cmp.Or(w.Active, o.Name)); err == nil && active != nil && active.PodVersion == d.PodVersion {
		// Its twin runs the very same pods.
		g.To, g.Template = active.Name, active.Template
	}
	return workloadWaiter(ctx, c, status.Filter{Namespace: w.Namespace, Name: w.Name}, g), nil
}

// pairOf reads a Deployment, and the pair that it is half of. Either may be nil.
func pairOf(ctx context.Context, c *view.Cluster, o view.Object) (*kube.Deployment, *status.Workload, error) {
	client, err := c.Client()
	if err != nil {
		return nil, nil, err
	}
	d, err := client.Deployment(ctx, o.Namespace, o.Name)
	if err != nil || d == nil || d.Replicas > 0 && !d.Labels.Has(keys.Workload) {
		return d, nil, err
	}
	seen, err := c.Look(ctx, status.Filter{Namespace: o.Namespace})
	if at := slices.IndexFunc(seen.Workloads, func(w status.Workload) bool { return len(w.Slots) == 2 && w.HasSlot(o.Name) }); at >= 0 {
		return d, &seen.Workloads[at], nil
	}
	return d, nil, err
}
