package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/releasing"
)

func rollbackCommand(t *target) *cobra.Command {
	command := &cobra.Command{
		Use:   "rollback WORKLOAD",
		Short: "Undo the last release, and follow the handover",
		Long: `Return to the last version that served before the last release, and never to a rejected one.
A release that is still under way is turned back. Once a release has been undone, running this
again moves nothing, unless you give --further. The exit codes are those of release.`,
		Example: `  handover rollback web -n shop --reason "incident 42"`,
		Args:    oneWorkload,
	}
	further := command.Flags().Bool("further", false, "If the last release is undone already, go back one more version")
	f := t.follows(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		return t.handOver(command, f, args, func(ctx context.Context, p *pair) (serving, error) {
			// An undo moves the same version, so it is no release to turn back. The rollback takes its place.
			if last, _ := handover.LastToDirect(p.subject.Statements); p.underWay && (last.Verb != record.VerbUndo || !p.Serves(p.To.Template())) {
				return p.turnBack(ctx)
			}
			return p.rollBack(ctx, *further)
		})
	}
	return command
}

// turnBack aborts the handover that is under way, unless that is a way back itself.
func (p *pair) turnBack(ctx context.Context) (asked serving, err error) {
	s := p.subject
	if h := p.status.Handover; p.Withdraws() || h != nil && h.Back && h.To == p.To.Name {
		return p.join(p.To, "the replicas are already on their way back to "+p.To.Name)
	}
	if p.flags.dryRun {
		p.tell(fmt.Sprintf("would turn the handover to %s back to %s (%s), and reject its template. Nothing was written.", p.To.Name, p.From.Name, releasing.Images(p.From.Template())))
		return asked, nil
	}
	if err := s.lift(ctx, s.Ask(ctx, s.Request.Abort(), s.Sign(ctx, record.VerbRollback, p.flags.reason))); err != nil {
		return asked, err
	}
	return p.join(p.From, "turning the handover to "+p.To.Name+" back")
}

func (p *pair) rollBack(ctx context.Context, further bool) (asked serving, err error) {
	past, err := p.past(ctx)
	if err != nil {
		return asked, err
	}
	earlier, err := past.Earlier()
	switch {
	case earlier.Undone && !further:
		// Neither a job that is run again nor `release || rollback` may take production back by two versions.
		news := fmt.Sprintf("the last release is undone already, and %s serves %s; nothing to do", p.From.Name, releasing.Images(p.From.Template()))
		if err == nil {
			news += fmt.Sprintf(". To go back to the version before that (%s), run %s", releasing.Images(earlier.Template), p.subject.command("rollback --further"))
		}
		p.tell(news)
		return asked, nil
	case err != nil:
		return asked, fmt.Errorf("%w; name a version with %s. `kubectl rollout history deployment %s -n %s` lists updates made in place",
			err, p.subject.command("release --image IMAGE"), p.From.Name, p.From.Namespace)
	}
	next, err := p.try(ctx, earlier.Template)
	if err != nil {
		return asked, err
	}
	forecast := p.forecast()
	if earlier.Latest {
		forecast.Steps = nil
	}
	return p.start(ctx, record.VerbRollback, next, releasing.ByRollback, forecast)
}

func (p *pair) past(ctx context.Context) (releasing.Past, error) {
	past := releasing.Past{Slots: p.Slots, Endings: p.subject.History(), Rejected: p.rejected()}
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
