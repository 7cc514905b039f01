package await

import (
	"context"
	"fmt"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

// judgeAsked ends the wait for a template that can no longer come to serve. Otherwise the verdict is not settled.
func (g Goal) judgeAsked(ctx context.Context, client *kube.Client, w status.Workload) (v verdict, settled bool) {
	if g.Template == "" {
		return v, false
	}
	d, err := client.Deployment(ctx, w.Namespace, g.To)
	switch {
	case err != nil:
		return verdict{state: client.Explain(err).Error()}, true
	case d == nil:
		return failedVerdict(w, "cannot serve from "+g.To+", which has been deleted"), true
	case d.Template != g.Template:
		return failedVerdict(w, fmt.Sprintf("was overtaken: %s no longer has the template that was asked for, but one with %s. %s",
			g.To, strings.Join(d.Images, ", "), whoDidIt(w))), true
	case g.isLeftBehind(w) && unshipped(w) != "":
		return failedVerdict(w, unshipped(w)), true
	case g.isLeftBehind(w):
		active, _ := w.ActiveAndIdle()
		return failedVerdict(w, fmt.Sprintf("does not serve the template that was asked for: Deployment %s is idle, and %s is active, with %s. %s",
			g.To, w.Active, strings.Join(active.Images, ", "), whoDidIt(w))), true
	}
	return v, false
}

func whoDidIt(w status.Workload) string {
	return fmt.Sprintf("Next: see who asked for what with `handover history %s -n %s`", w.Name, w.Namespace)
}

// isLeftBehind says that the replicas are on the other slot or on their way there, and that no failure of this one is why.
func (g Goal) isLeftBehind(w status.Workload) bool {
	switch {
	case w.Active == "", w.Active == g.To, w.Queued == g.To, w.Reviewing, w.Stall != nil, w.Phase == machine.Held:
		return false
	case w.Handover != nil:
		return w.Handover.To != g.To && !w.Handover.Back
	}
	return w.Last == nil || w.Last.Outcome == record.Completed || w.Last.Outcome == record.Reversed
}
