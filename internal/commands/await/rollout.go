package await

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/commands/evidence"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/output/text"
	"github.com/handover-dev/handover/internal/rollouts"
	"github.com/handover-dev/handover/internal/rollouts/diagnosis"
)

func rolloutWaiter(o view.Object, g Goal) *waiter {
	w := &waiter{name: o.String()}
	w.look = g.lookAtRollout(o)(w)
	return w
}

// lookAtRollout gives a waiter the look at one object.
func (g Goal) lookAtRollout(o view.Object) func(*waiter) look {
	return func(w *waiter) look {
		w.suspect, w.compared = o, evidence.Options{}
		return (&rolloutWait{Goal: g, object: o, waiter: w}).look
	}
}

// rolloutWait is what the wait for one object keeps from one look to the next.
type rolloutWait struct {
	Goal
	object view.Object
	waiter *waiter
	uptime diagnosis.Uptime
	// images are those that are waited for.
	images []string
	// unanswered is since when the coordinator of a guarded Deployment owes an answer, and turning since when it turns the release back.
	unanswered, turning   time.Time
	warned, saidUnguarded bool
}

func (rw *rolloutWait) look(ctx context.Context, c *view.Cluster, warn func(string)) (verdict, error) {
	o, first := rw.object, !rw.waiter.begun
	switch {
	case !o.Rolls():
		return verdict{}, fmt.Errorf("%s has no rollout; name a workload, a Deployment, a StatefulSet, a DaemonSet or a Job", o)
	case rw.To != "" || rw.Settled:
		return verdict{}, errors.New("--to and --settled are for a workload of two Deployments, not for " + o.String())
	}
	r, lacking, err := c.Rollout(ctx, o, rw.Patience)
	switch {
	case errors.Is(err, rollouts.ErrNotFound) && rw.mayBeGone:
		return verdict{over: true, state: fmt.Sprintf("%s is gone, as a Job with ttlSecondsAfterFinished is after its end; how it ended is not known", o)}, nil
	case err != nil && (first || errors.Is(err, rollouts.ErrNotFound)):
		return verdict{}, err
	case err != nil:
		return verdict{state: err.Error()}, nil //nolint:nilerr // a later read may succeed
	case first && len(lacking) > 0:
		warn(strings.Join(lacking, " "))
	}
	if first || rw.ThroughStalls || rw.Image != "" {
		rw.images = r.To
	}
	if rw.Template != "" && r.Template != rw.Template || !slices.Equal(r.To, rw.images) {
		return failedVerdict(status.Workload{Name: o.String()}, "was overtaken: it no longer has the template that was asked for, but one with "+strings.Join(r.To, ", ")), nil
	}
	if v, settled := rw.judgeGuarded(ctx, c, r, warn); settled {
		return v, nil
	}
	v, done := rw.judgeRollout(o, r.Rollout, time.Now()), "complete"
	if v.over && v.err == nil && o.Kind != view.KindJob {
		v, done = rw.judgeUptime(&rw.uptime, r, false), "rolled out"
	}
	if v.over && v.err == nil {
		v.state = fmt.Sprintf("%s is %s: %s", o, done, text.RolloutCounts(r.Rollout))
	}
	return v, nil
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
