package await

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/canary"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/output/text"
	"github.com/handover-dev/handover/internal/rollouts"
)

// failoverTime is what a coordinator gets to answer, if its record says that there is one.
const failoverTime = 30 * time.Second

// judgeGuarded follows a guarded Deployment by its record. Unless that settles it, the verdict is that on any other rollout.
func (rw *rolloutWait) judgeGuarded(ctx context.Context, c *view.Cluster, r rollouts.Reading, warn func(string)) (_ verdict, settled bool) {
	o := rw.object
	rec, err := record.ParseRollout(r.Annotations[keys.Rollout])
	if err != nil && (!guarded.Asks(r.Annotations) || r.Labelled) {
		return verdict{}, false
	}
	rw.waiter.compared.Guarded = err == nil
	if !rw.warned {
		rw.warned = true
		rw.warnOfGaps(ctx, c, warn)
	}
	if o.Kind != view.KindDeployment || strings.HasPrefix(r.Annotations[keys.Hold], record.HoldByRestore) && !rec.Release.Back() {
		return verdict{}, false
	}
	release, now := rec.Release, time.Now()
	unseen := err != nil || rec.Template != r.Template || r.Annotations[keys.Request] != ""
	// A verdict is due for a rollout that is stuck, and for pods that have lasted.
	overdue := release != nil && !release.Back() && release.Stall == nil && rec.Hold == "" && (r.NeedsAction() || !release.ProvenAt.IsZero() && now.After(release.ProvenAt) && r.State == status.Complete)
	if rw.unanswered = machine.Since(rw.unanswered, unseen || overdue, now); unseen || overdue {
		if waited := now.Sub(rw.unanswered); waited < reactionTime || err == nil && waited < failoverTime {
			if waited < reactionTime {
				return verdict{state: rolloutProgress(r.Rollout)}, true
			}
			return verdict{state: "the coordinator has not answered yet; " + rolloutProgress(r.Rollout)}, true
		}
		if unseen && !rw.saidUnguarded {
			rw.saidUnguarded = true
			warn("Warning: no coordinator has taken this release up, so it gets no steps and no rollback")
		}
		return verdict{}, false
	}
	if release == nil {
		return verdict{}, false
	}
	return rw.judgeRelease(r, rec)
}

func (rw *rolloutWait) judgeRelease(r rollouts.Reading, rec record.Rollout) (_ verdict, settled bool) {
	o, release, good := rw.object, rec.Release, rec.LastGood().Images
	named := status.Workload{Name: o.String()}
	command := func(verb string) string { return fmt.Sprintf("handover %s %s -n %s", verb, o, o.Namespace) }
	rw.turning = machine.Since(rw.turning, release.Back(), time.Now())
	switch back := release.Undone && r.Available >= r.Desired; {
	case release.Back() && rw.TurnedBack && back:
		return verdict{over: true, state: fmt.Sprintf("%s is back on %s, and paused until it gets another template", o, good)}, true
	case release.Back() && !back && (rw.TurnedBack || time.Since(rw.turning) < max(rw.Patience, reactionTime)):
		return verdict{state: "turning back to " + good + ": " + release.Stall.Message}, true
	case release.Back():
		rw.waiter.rejected = true
		return failedVerdict(named, fmt.Sprintf("was turned back from %s to %s (%s): %s. Next: deploy a fix or the earlier version. To try this one again: %s",
			release.Images, good, release.Stall.Reason, release.Stall.Message, command("continue"))), true
	case release.Stall != nil && good == "":
		return rw.blocked(named, fmt.Sprintf("is stalled (%s): %s. It has no earlier version to go back to", release.Stall.Reason, release.Stall.Message)), true
	case release.Stall != nil:
		return rw.blocked(named, fmt.Sprintf("is stalled (%s): %s. Next: %s", release.Stall.Reason, release.Stall.Message, command("rollback"))), true
	case !release.Returning && (rec.Hold != "" || r.Annotations[keys.Hold] != ""):
		return rw.blocked(named, fmt.Sprintf("is on hold: %s. Next: %s", text.HoldReason(cmp.Or(rec.Hold, r.Annotations[keys.Hold])), command("continue"))), true
	case !release.Open && canary.GivenUp(rec.Reverts) != "":
		return rw.blocked(named, fmt.Sprintf("is not guarded, since %s keeps undoing Handover's changes. Next: %s", rec.Reverts.By, command("explain"))), true
	case !release.Open:
		state := "at " + guarded.Step(release)
		if release.Gate == nil {
			state += "; " + rolloutProgress(r.Rollout)
		} else if approve := guarded.Approve(o.Namespace, o.Name, release); approve != "" {
			state += ". To approve it: " + approve
		}
		return verdict{state: state}, true
	case !release.RollsBack:
		return verdict{}, false
	case release.ProvenAt.IsZero() || r.State != status.Complete:
		return verdict{state: rolloutProgress(r.Rollout)}, true
	}
	return verdict{state: "all pods are available; watching for crashes until " + text.Time(release.ProvenAt)}, true
}

// warnOfGaps keeps a release from passing for guarded when it is not.
func (rw *rolloutWait) warnOfGaps(ctx context.Context, c *view.Cluster, warn func(string)) {
	if rw.object.Kind != view.KindDeployment {
		warn("Warning: it gets no steps and no rollback, since only a Deployment can be guarded")
		return
	}
	seen, _, _ := c.Around(ctx, rw.object) // with no right to look, there is no warning
	for _, f := range seen.Findings {
		if (f.Finding == workload.FindingNotGuarded || f.Finding == string(machine.InvalidSettings)) && f.Kind == string(view.KindDeployment) && f.Name == rw.object.Name {
			warn("Warning: " + f.Message)
		}
	}
}
