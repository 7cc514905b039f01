package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// judgeAsked ends the wait for a template that can no longer come to serve. Otherwise the verdict is not settled.
func (g goal) judgeAsked(ctx context.Context, client *kube.Client, w status.Workload) (v verdict, settled bool) {
	if g.template == "" {
		return v, false
	}
	d, err := client.Deployment(ctx, w.Namespace, g.to)
	switch {
	case err != nil:
		return verdict{state: client.Explain(err).Error()}, true
	case d == nil:
		return failedVerdict(w, "cannot serve from "+g.to+", which has been deleted"), true
	case d.Template != g.template:
		return failedVerdict(w, fmt.Sprintf("was overtaken: %s no longer has the template that was asked for, but one with %s. %s",
			g.to, strings.Join(d.Images, ", "), whoDidIt(w))), true
	case g.isLeftBehind(w) && unshipped(w) != "":
		return failedVerdict(w, unshipped(w)), true
	case g.isLeftBehind(w):
		active, _ := activeAndIdle(w)
		return failedVerdict(w, fmt.Sprintf("does not serve the template that was asked for: Deployment %s is idle, and %s is active, with %s. %s",
			g.to, w.Active, strings.Join(active.Images, ", "), whoDidIt(w))), true
	}
	return v, false
}

func whoDidIt(w status.Workload) string {
	return fmt.Sprintf("Next: see who asked for what with `handover history %s -n %s`", w.Name, w.Namespace)
}

// isLeftBehind says that the replicas are on the other slot or on their way there, and that no failure of this one is why.
func (g goal) isLeftBehind(w status.Workload) bool {
	switch {
	case w.Active == "", w.Active == g.to, w.Queued == g.to, w.Reviewing, w.Stall != nil, w.Phase == machine.Held:
		return false
	case w.Handover != nil:
		return w.Handover.To != g.to && !w.Handover.Back
	}
	return w.Last == nil || w.Last.Outcome == record.Completed || w.Last.Outcome == record.Reversed
}

// waitForObject follows a rollout. That of a slot means nothing by itself: one with no replicas is always complete.
func (t *target) waitForObject(ctx context.Context, command *cobra.Command, o object, g goal) error {
	client, err := t.client()
	if err != nil || o.kind != kindDeployment || g.to != "" || g.settled {
		return t.waitForRollout(ctx, command, o, g)
	}
	d, err := client.Deployment(ctx, o.namespace, o.name)
	if err != nil || d == nil || d.Replicas > 0 && !d.Labels.Has(keys.Workload) {
		return t.waitForRollout(ctx, command, o, g)
	}
	seen, err := t.look(ctx, new(remote.Leaders), status.Filter{Namespace: o.namespace})
	at := slices.IndexFunc(seen.Workloads, func(w status.Workload) bool { return len(w.Slots) == 2 && hasSlot(w, o.name) })
	if at < 0 {
		// With no right to see its workload, the label has to do.
		g.needsPods = err != nil && d.Labels.Has(keys.Workload)
		return t.waitForRollout(ctx, command, o, g)
	}
	w := seen.Workloads[at]
	if w.Active == o.name && d.Replicas > 0 && (w.Handover == nil || w.Moved()) {
		return t.waitForRollout(ctx, command, o, g)
	}
	g.to, g.template, g.failsEarly = o.name, d.Template, true
	if active, err := client.Deployment(ctx, o.namespace, cmp.Or(w.Active, o.name)); err == nil && active != nil && active.PodVersion == d.PodVersion {
		// Its twin runs the very same pods.
		g.to, g.template = active.Name, active.Template
	}
	return t.wait(ctx, command, status.Filter{Namespace: w.Namespace, Name: w.Name}, g)
}
