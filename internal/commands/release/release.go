// Package release is `handover release` and `handover rollback`: which template the idle Deployment of a pair gets,
// whether it may get it now, and the one write that asks for the handover.
package release

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

// Request is what to release: a change, and if File is not nil, the whole template from that.
type Request struct {
	Change
	File *File
}

// Run copies the active Deployment's template to the idle one, with the change, and follows the handover. A guarded Deployment gets the change itself.
func Run(ctx context.Context, c *view.Cluster, out commands.Output, workload status.Filter, request Request, options await.Options) error {
	if isGuarded, err := onGuarded(ctx, c, out, workload, options, func(s single) error { return s.release(ctx, request) }); isGuarded {
		return err
	}
	return handOver(ctx, c, out, workload, options, func(ctx context.Context, p *pair) (asked await.Asked, err error) {
		if request.File != nil {
			if request.Template, err = request.File.templateOf(p.From.Namespace, []string{p.subject.Key.Name, p.From.Name, p.To.Name}, p.Alike); err != nil {
				return asked, err
			}
		}
		return p.release(ctx, request.Change)
	})
}

func (p *pair) release(ctx context.Context, change Change) (asked await.Asked, err error) {
	if p.underWay {
		change = change.Again(&p.From.Spec.Template, &p.To.Spec.Template)
	}
	template, err := change.Apply(p.From.Template())
	if err != nil {
		return asked, err
	}
	next, err := p.try(ctx, template)
	if err != nil {
		return asked, err
	}
	asItIs, unchanged := next.Template().Equal(p.To.Template()), p.Serves(next.Template())
	// A fingerprint leaves out the fields that are newer than our libraries, and the fix may be in one of those.
	fingerprint := Fingerprint(next.Template())
	rejected := fingerprint == p.rejected() && (asItIs || fingerprint != Fingerprint(p.To.Template()))
	switch h := p.status.Handover; {
	case p.underWay && asItIs:
		return p.join(p.To, "this release is under way"+p.asker())
	case p.underWay && (unchanged || !p.hasFailed(ctx, p.To)):
		return asked, p.busy()
	case unchanged && h != nil && !h.Back:
		return p.join(p.From, "this release has just been made"+p.asker())
	case unchanged:
		return asked, fmt.Errorf("%s already has this template, so there is nothing to release; to replace its pods all the same, run %s", p.From.Name, p.subject.Command("release --restart"))
	case rejected:
		return asked, fmt.Errorf("this very template was rejected on %s%s; release another, or try it again with %s", p.To.Name, p.lastFailure(), p.subject.Command("switch --to "+p.To.Name))
	}
	departure := InGoodStanding
	if !p.underWay && p.hasFailed(ctx, p.From) {
		departure = AfterFailure
	}
	return p.start(ctx, record.VerbRelease, next, departure, p.forecast())
}

// hasFailed says that a slot is the new one of a handover, and that its release is a bad one.
func (p *pair) hasFailed(ctx context.Context, slot kube.WholeDeployment) bool {
	if h := p.status.Handover; h == nil || h.Back || h.To != slot.Name {
		return false
	}
	if p.stalledByRelease() {
		return true
	}
	// A command's patience may end before the coordinator's. What cannot be read has not failed.
	r, _, err := p.cluster.Rollout(ctx, view.Deployment(slot.Namespace, slot.Name), p.options.Patience)
	lasted := func(since time.Time) bool { return !since.IsZero() && time.Since(since) >= p.options.Patience }
	noneCame := r.Desired > 0 && r.Available == 0 && lasted(r.Since)
	return err == nil && (noneCame || slices.ContainsFunc(r.Problems, func(problem status.Problem) bool { return problem.Hard || lasted(problem.Since) }))
}

// stalledByRelease says that another template may end the stall.
func (p *pair) stalledByRelease() bool {
	reasons := []machine.Reason{machine.PodsNotReady, machine.PodsRefused, machine.PodsUnsteady, machine.CheckFailed, machine.CheckInconclusive}
	return p.status.Stall != nil && slices.Contains(reasons, p.status.Stall.Reason)
}

// lastFailure is a clause about the stall that ended the last handover, or is empty.
func (p *pair) lastFailure() string {
	if h := p.status.Handover; h != nil {
		return await.AfterStall(h.Cause, h.Detail)
	}
	if last := p.status.Last; last != nil && last.Outcome != record.Completed {
		return await.AfterStall(last.Cause, last.Detail)
	}
	return ""
}
