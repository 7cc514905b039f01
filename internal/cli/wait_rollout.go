package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/rollouts"
	"github.com/handover-dev/handover/internal/rollouts/diagnosis"
)

// waitForRollout follows one Deployment or StatefulSet, and asks no coordinator.
func (t *target) waitForRollout(ctx context.Context, command *cobra.Command, o object, g goal) error {
	switch {
	case !o.rolls():
		return fmt.Errorf("%s has no rollout; name a workload, a Deployment or a StatefulSet", o)
	case g.to != "" || g.settled:
		return errors.New("--to and --settled are for a workload of two Deployments, not for " + o.String())
	}
	client, err := t.client()
	if err != nil {
		return err
	}
	state := "no answer"
	var uptime diagnosis.Uptime
	var images []string
	for first := true; ; first = false {
		r, lacking, err := readRollout(ctx, client, o, g.patience)
		v := g.judgeRollout(o, r.Rollout, time.Now())
		if first || g.throughStalls || g.image != "" {
			images = r.To
		}
		if err == nil && (g.template != "" && r.Template != g.template || !slices.Equal(r.To, images)) {
			v = failedVerdict(status.Workload{Name: o.String()}, "was overtaken: it no longer has the template that was asked for, but one with "+strings.Join(r.To, ", "))
		} else if v.over && v.err == nil {
			v = g.judgeUptime(&uptime, r, false)
		}
		switch {
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return exit{exitTimeout, fmt.Errorf("timed out waiting for %s: %s", o, state)}
		case ctx.Err() != nil:
			return errors.New("interrupted")
		case err != nil && (first || errors.Is(err, rollouts.ErrNotFound)):
			return err
		case err != nil:
			v = verdict{state: err.Error()}
		case first && len(lacking) > 0:
			warn(command, strings.Join(lacking, " "))
		}
		if v.over {
			if v.err == nil {
				say(command, fmt.Sprintf("%s is rolled out: %s", o, rolloutCounts(r.Rollout)))
			}
			return v.err
		}
		if v.state != state {
			state = v.state
			warn(command, state)
		}
		awaitChange(ctx, nil)
	}
}

func (g goal) judgeRollout(o object, r status.Rollout, now time.Time) verdict {
	named := status.Workload{Name: o.String()}
	lasting := slices.IndexFunc(r.Problems, func(p status.Problem) bool { return p.Hard && now.Sub(p.Since) >= g.patience })
	switch {
	case g.image != "" && !slices.Contains(r.To, g.image):
		return verdict{state: fmt.Sprintf("%s does not have the image %s yet", o, g.image)}
	case r.State == status.Complete && r.Desired == 0 && g.image != "":
		return g.blocked(named, fmt.Sprintf("runs no pod of %s, since it has no replicas", g.image))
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
		return fmt.Sprintf("%s: %s; %s", r.State, rolloutCounts(r), problemText(r.Problems[0]))
	}
	return fmt.Sprintf("%s: %s", r.State, rolloutCounts(r))
}

func stuckText(r status.Rollout) string {
	first := r.Problems[0]
	return fmt.Sprintf("is %s (%s): %s. Next: %s", r.State, first.Cause, strings.TrimSuffix(first.Message, "."), first.Next)
}
