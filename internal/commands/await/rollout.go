package await

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/output/text"
	"github.com/handover-dev/handover/internal/rollouts"
	"github.com/handover-dev/handover/internal/rollouts/diagnosis"
)

// Rollout waits for one Deployment or StatefulSet, and asks no coordinator.
func Rollout(ctx context.Context, c *view.Cluster, out commands.Output, o view.Object, g Goal) error {
	switch {
	case !o.Rolls():
		return fmt.Errorf("%s has no rollout; name a workload, a Deployment or a StatefulSet", o)
	case g.To != "" || g.Settled:
		return errors.New("--to and --settled are for a workload of two Deployments, not for " + o.String())
	}
	var uptime diagnosis.Uptime
	var images []string
	return until(ctx, c, out, o.String(), func(ctx context.Context, c *view.Cluster, first bool, _ string) (verdict, error) {
		r, lacking, err := c.Rollout(ctx, o, g.Patience)
		switch {
		case err != nil && (first || errors.Is(err, rollouts.ErrNotFound)):
			return verdict{}, err
		case err != nil:
			return verdict{state: err.Error()}, nil
		case first && len(lacking) > 0:
			out.Warn(strings.Join(lacking, " "))
		}
		if first || g.ThroughStalls || g.Image != "" {
			images = r.To
		}
		if g.Template != "" && r.Template != g.Template || !slices.Equal(r.To, images) {
			return failedVerdict(status.Workload{Name: o.String()}, "was overtaken: it no longer has the template that was asked for, but one with "+strings.Join(r.To, ", ")), nil
		}
		v := g.judgeRollout(o, r.Rollout, time.Now())
		if v.over && v.err == nil {
			v = g.judgeUptime(&uptime, r, false)
		}
		if v.over && v.err == nil {
			v.state = fmt.Sprintf("%s is rolled out: %s", o, text.RolloutCounts(r.Rollout))
		}
		return v, nil
	})
}

func (g Goal) judgeRollout(o view.Object, r status.Rollout, now time.Time) verdict {
	named := status.Workload{Name: o.String()}
	lasting := slices.IndexFunc(r.Problems, func(p status.Problem) bool { return p.Hard && now.Sub(p.Since) >= g.Patience })
	switch {
	case g.Image != "" && !slices.Contains(r.To, g.Image):
		return verdict{state: fmt.Sprintf("%s does not have the image %s yet", o, g.Image)}
	case r.State == status.Complete && r.Desired == 0 && g.Image != "":
		return g.blocked(named, fmt.Sprintf("runs no pod of %s, since it has no replicas", g.Image))
	case r.State == status.Complete && r.Desired == 0 && g.needsPods:
		return g.blocked(named, "has no replicas, so its template does not serve")
	case r.State == status.Complete:
		return verdict{over: true}
	case r.State == status.Stuck && len(r.Problems) > 0:
		return g.blocked(named, stuckText(r))
	case r.State == status.Short && lasting >= 0:
		r.Problems = r.Problems[lasting:]
		return g.blocked(named, stuckText(r))
	}
	return verdict{state: rolloutProgress(r)}
}

func rolloutProgress(r status.Rollout) string {
	if len(r.Problems) > 0 {
		return fmt.Sprintf("%s: %s; %s", r.State, text.RolloutCounts(r), text.Problem(r.Problems[0]))
	}
	return fmt.Sprintf("%s: %s", r.State, text.RolloutCounts(r))
}

func stuckText(r status.Rollout) string {
	first := r.Problems[0]
	return fmt.Sprintf("is %s (%s): %s. Next: %s", r.State, first.Cause, strings.TrimSuffix(first.Message, "."), first.Next)
}
