package await

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/output/text"
	"github.com/handover-dev/handover/internal/rollouts"
	"github.com/handover-dev/handover/internal/rollouts/diagnosis"
)

// judgeUptime is the verdict on a rollout that Kubernetes calls complete.
func (g Goal) judgeUptime(uptime *diagnosis.Uptime, r rollouts.Reading, everyPod bool) verdict {
	run, until := uptime.Unproven(r.Runs, everyPod, g.Patience, time.Now())
	why := "its failure would be rolled back"
	switch {
	case until.IsZero():
		return verdict{over: true}
	case run.Restarts > 0:
		why = "it has restarted"
	case run.Unprobed:
		why = "a container of it has no readiness probe"
	}
	return verdict{state: fmt.Sprintf("all pods of %s are ready; %s has to stay up until %s, since %s", r.Name, run.Pod, text.Time(until), why)}
}

// podCheck looks at the pods of a workload's active slot, which the counts of a Deployment say too little of.
type podCheck struct {
	warn func(note string)
	// proving says that all has been in place, and that only the pods' staying up is left to see.
	proving bool
	// hadPods says that the workload has had replicas during this wait.
	hadPods bool
	uptime  diagnosis.Uptime
}

// judge holds a success back until the pods have stayed up. It ends a wait that would go on, if they have a hard cause that has lasted.
func (c *podCheck) judge(ctx context.Context, cluster *view.Cluster, g Goal, w status.Workload, v verdict) verdict {
	active, _ := w.ActiveAndIdle()
	success := v.over && v.err == nil
	// What the coordinator is about to roll back has failed once it is back.
	rollsBack := w.RollsBack && w.Handover != nil && !w.Handover.Back
	looksForCause := (g.FailsEarly || c.proving || w.Handover == nil) && w.Stall == nil && (g.Image == "" || slices.Contains(active.Images, g.Image)) && (!rollsBack || g.Template == "")
	switch c.hadPods = c.hadPods || active.Desired > 0; {
	case success && active.Desired == 0 && c.hadPods && g.Template != "":
		return g.blocked(w, fmt.Sprintf("was scaled to zero before the pods of %s had shown that they stay up. Next: scale it up, and run `handover wait %s -n %s`", active.Name, w.Name, w.Namespace))
	case v.err != nil, active.Desired == 0, !success && !looksForCause:
		return v
	}
	r, lacking, err := cluster.Rollout(ctx, view.Deployment(w.Namespace, active.Name), g.Patience)
	var cause string
	if err == nil && looksForCause && hasLastingCause(r.Rollout, g.Patience) {
		cause = "has a Deployment, " + active.Name + ", that " + stuckText(r.Rollout)
		if h := w.Handover; h != nil && !h.Back && w.Named == "" && w.Owner == "" {
			cause += fmt.Sprintf(". Or go back with `handover rollback %s -n %s`", w.Name, w.Namespace)
		}
	}
	if !success {
		// Where the pods cannot be read, the handover's own deadline still ends the wait.
		return c.orCause(g, w, cause, v)
	}
	if !c.proving && len(lacking) > 0 {
		c.warn(strings.Join(lacking, " "))
	}
	switch c.proving = true; {
	case err != nil:
		return verdict{state: err.Error()}
	case r.State != status.Complete:
		return c.orCause(g, w, cause, verdict{state: active.Name + " is " + rolloutProgress(r.Rollout)})
	case g.Template != "" && r.Template != g.Template:
		return verdict{state: active.Name + " has just got another template"}
	}
	return g.judgeUptime(&c.uptime, r, rollsBack)
}

func (c *podCheck) orCause(g Goal, w status.Workload, cause string, waiting verdict) verdict {
	switch {
	case cause == "":
		return waiting
	case !g.FailsEarly && !c.proving:
		return verdict{state: waiting.state + "; it " + cause}
	}
	return g.blocked(w, cause)
}

// hasLastingCause says that the first problem is one that waiting will not cure, and has had its time.
func hasLastingCause(r status.Rollout, patience time.Duration) bool {
	if len(r.Problems) == 0 || !r.Problems[0].Hard {
		return false
	}
	return r.State == status.Stuck || r.State == status.Short && time.Since(r.Problems[0].Since) >= patience
}
