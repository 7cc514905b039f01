package release

import (
	"context"
	"fmt"
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

// Rollback turns back a release that is under way, or returns to the version before the last one, and follows the handover.
// Once that is undone, it goes back one more version only if further is set.
func Rollback(ctx context.Context, c *view.Cluster, out commands.Output, workload status.Filter, further bool, options await.Options) error {
	if isGuarded, err := onGuarded(ctx, c, out, workload, options, func(s single) error { return s.rollBack(ctx, further) }); isGuarded {
		return err
	}
	return handOver(ctx, c, out, workload, options, func(ctx context.Context, p *pair) (await.Asked, error) {
		// An undo moves the same version, so it is no release to turn back. The rollback takes its place.
		if last, _ := handover.LastToDirect(p.subject.Statements); p.underWay && (last.Verb != record.VerbUndo || !p.Serves(p.To.Template())) {
			return p.turnBack(ctx)
		}
		return p.rollBack(ctx, further)
	})
}

// turnBack aborts the handover that is under way, unless that is a way back itself.
func (p *pair) turnBack(ctx context.Context) (asked await.Asked, err error) {
	s := p.subject
	if h := p.status.Handover; p.Withdraws() || h != nil && h.Back && h.To == p.To.Name {
		return p.join(p.To, "the replicas are already on their way back to "+p.To.Name)
	}
	if p.options.DryRun {
		p.tell(fmt.Sprintf("would turn the handover to %s back to %s (%s), and reject its template. Nothing was written.", p.To.Name, p.From.Name, Images(p.From.Template())))
		return asked, nil
	}
	if err := s.ThenLiftHold(ctx, s.Ask(ctx, s.Request.Abort(), s.Sign(ctx, record.VerbRollback, p.options.Reason))); err != nil {
		return asked, err
	}
	return p.join(p.From, "turning the handover to "+p.To.Name+" back")
}

func (p *pair) rollBack(ctx context.Context, further bool) (asked await.Asked, err error) {
	past, err := p.past(ctx)
	if err != nil {
		return asked, err
	}
	earlier, err := past.Earlier()
	switch {
	case earlier.Undone && !further:
		// Neither a job that is run again nor `release || rollback` may take production back by two versions.
		news := fmt.Sprintf("the last release is undone already, and %s serves %s; nothing to do", p.From.Name, Images(p.From.Template()))
		if err == nil {
			news += fmt.Sprintf(". To go back to the version before that (%s), run %s", Images(earlier.Template), p.subject.Command("rollback --further"))
		}
		p.tell(news)
		return asked, nil
	case err != nil:
		return asked, fmt.Errorf("%w; name a version with %s. `kubectl rollout history deployment %s -n %s` lists updates made in place",
			err, p.subject.Command("release --image IMAGE"), p.From.Name, p.From.Namespace)
	}
	next, err := p.try(ctx, earlier.Template)
	if err != nil {
		return asked, err
	}
	forecast := p.forecast()
	if earlier.Latest {
		forecast.Steps = nil
	}
	return p.start(ctx, record.VerbRollback, next, ByRollback, forecast)
}

func (p *pair) past(ctx context.Context) (Past, error) {
	past := Past{Slots: p.Slots, Endings: p.subject.History(), Rejected: p.rejected()}
	if last := p.status.Last; last != nil && !slices.ContainsFunc(past.Endings, func(e record.Ending) bool { return e.Started.Equal(last.Started) }) {
		past.Endings = append(past.Endings, *last)
	}
	if h := p.status.Handover; h != nil {
		past.Endings = slices.DeleteFunc(past.Endings, func(e record.Ending) bool { return e.Started.Equal(h.Started) })
	}
	if h := p.status.Handover; h != nil && h.Back {
		past.Settling = record.Reversed
	} else if h != nil && !p.underWay {
		past.Settling = record.Completed
	}
	for _, d := range []kube.WholeDeployment{p.From, p.To} {
		sets, err := p.client.ListWholeReplicaSets(ctx, d.Deployment)
		if err != nil {
			return past, p.explain(err)
		}
		past.ReplicaSets = append(past.ReplicaSets, sets...)
	}
	return past, nil
}
