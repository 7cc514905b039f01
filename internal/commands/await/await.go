// Package await waits until a rollout or a handover has ended, and says how. It is `handover wait`, and the second half of
// each command that starts a handover.
package await

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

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
	// needsPods says that a Deployment at zero is no success.
	needsPods bool
}

// lookGap is the longest time between two looks, since time alone may end a wait. A look at what is watched costs no request.
const lookGap = time.Second

// A look judges how things stand. First is set for the first one, and state is what the last one said.
// With an error the wait cannot go on.
type look func(ctx context.Context, c *view.Cluster, first bool, state string) (verdict, error)

// until looks at each change until a verdict ends the wait. The first look, and any that ends it, read the cluster afresh,
// since one watch may be behind another.
func until(ctx context.Context, c *view.Cluster, out commands.Output, name string, look look) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	watched, state := c.Watch(watching), "no answer"
	for first := true; ; first = false {
		var v verdict
		var err error
		if !first {
			v, err = look(ctx, watched, false, state)
		}
		if first || v.over || err != nil {
			v, err = look(ctx, c.Once(), first, state)
		}
		switch {
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return fmt.Errorf("%w waiting for %s: %s", commands.ErrTimedOut, name, state)
		case ctx.Err() != nil:
			return errors.New("interrupted")
		case err != nil:
			return commands.OrTimedOut(ctx, err)
		case v.over && v.err == nil:
			out.Say(v.state)
			return nil
		case v.over:
			return v.err
		case v.state != state:
			state = v.state
			out.Warn(state)
		}
		if !first {
			watched.AwaitChange(ctx, lookGap)
		}
	}
}

// Object waits for what an argument names: a workload, a Deployment or a StatefulSet.
// The error is [commands.ErrFailed] if it went wrong, and [commands.ErrTimedOut] at the deadline of ctx.
func Object(ctx context.Context, c *view.Cluster, out commands.Output, o view.Object, g Goal) error {
	switch {
	case g.Template != "" && g.To == "":
		return errors.New("--template needs --to, for the Deployment that has it")
	case o.Kind == view.KindWorkload:
		return Workload(ctx, c, out, status.Filter{Namespace: o.Namespace, Name: o.Name}, g)
	case o.Kind != view.KindDeployment || g.To != "" || g.Settled:
		return Rollout(ctx, c, out, o, g)
	}
	return deployment(ctx, c, out, o, g)
}

// deployment follows the handover of one that is half of a pair, since one with no replicas is always complete by itself.
func deployment(ctx context.Context, c *view.Cluster, out commands.Output, o view.Object, g Goal) error {
	client, err := c.Client()
	if err != nil {
		return err
	}
	d, err := client.Deployment(ctx, o.Namespace, o.Name)
	if err != nil || d == nil || d.Replicas > 0 && !d.Labels.Has(keys.Workload) {
		return Rollout(ctx, c, out, o, g)
	}
	seen, err := c.Look(ctx, status.Filter{Namespace: o.Namespace})
	at := slices.IndexFunc(seen.Workloads, func(w status.Workload) bool { return len(w.Slots) == 2 && w.HasSlot(o.Name) })
	if at < 0 {
		// With no right to see its workload, the label has to do.
		g.needsPods = err != nil && d.Labels.Has(keys.Workload)
		return Rollout(ctx, c, out, o, g)
	}
	w := seen.Workloads[at]
	if w.Active == o.Name && d.Replicas > 0 && (w.Handover == nil || w.Moved()) {
		return Rollout(ctx, c, out, o, g)
	}
	g.To, g.Template, g.FailsEarly = o.Name, d.Template, true
	if active, err := client.Deployment(ctx, o.Namespace, cmp.Or(w.Active, o.Name)); err == nil && active != nil && active.PodVersion == d.PodVersion {
		// Its twin runs the very same pods.
		g.To, g.Template = active.Name, active.Template
	}
	return Workload(ctx, c, out, status.Filter{Namespace: w.Namespace, Name: w.Name}, g)
}
