package twin

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/release"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/output/text"
)

// RunUndo brings the replicas back to the original Deployment, with the version that serves, and deletes its twin.
func RunUndo(ctx context.Context, c *view.Cluster, out commands.Output, original view.Object, options await.Options) error {
	return start(ctx, c, out, original, options, exclusive.Command{Verb: record.VerbUndo, To: original.Name}, func(ctx context.Context, r run) error { return r.undo(ctx, original.Name) })
}

func (r run) undo(ctx context.Context, name string) error {
	prefix, again := r.Name+"/"+name+": ", fmt.Sprintf("`handover init %s --undo -n %s`", name, r.Name)
	var template string
	var asked bool
	err := exclusive.Retry(ctx, func() (err error) {
		template, asked, err = r.beginUndo(ctx, name)
		return err
	})
	switch {
	case err != nil || r.DryRun:
		return commands.OrTimedOut(ctx, err)
	case asked && r.NoWait:
		r.out.Say("The way back was asked for. To follow it, and to delete the twin: " + again)
		return nil
	case asked:
		err = r.Follow(ctx, r.cluster, r.out, status.Filter{Namespace: r.Name, Name: name}, await.Asked{Deployment: name, Template: template, Settled: true})
		r.Command.StartOver()
	}
	var deleted string
	var unmarked bool
	if err == nil {
		deleted, unmarked, err = r.FinishUndo(ctx, name, template)
	}
	if deleted != "" {
		r.out.Say(prefix + "deleted its twin " + deleted)
	}
	if asked {
		err = overtakenIsFailure(err)
	}
	switch {
	case err != nil:
		return commands.WithAdvice(commands.OrTimedOut(ctx, err), "It is still a workload. To go on, run "+again)
	case unmarked:
		r.out.Say(prefix + "it is one Deployment again")
	default:
		r.out.Say(prefix + "it is no workload; nothing to do")
	}
	return nil
}

// beginUndo checks all that it can, and then asks for the way back if one is needed, or prints the plan.
// It returns the fingerprint of the template that the original is to end with.
func (r run) beginUndo(ctx context.Context, name string) (template string, asked bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, commands.AnswerTimeout+commands.RequestTimeout)
	defer cancel()
	u, err := r.PlanUndo(ctx, name)
	if err != nil {
		return "", false, err
	}
	var s view.Pair
	if u.From != nil {
		if s, err = r.cluster.Pair(ctx, status.Filter{Namespace: r.Name, Name: name}); err != nil {
			return "", false, err
		}
		if err := cmp.Or(r.Command.Overtaken(), checkUndo(s, u)); err != nil {
			return "", false, err
		}
	}
	twinServes := s.Reported != nil && s.Reported.Active != name && *u.To.Spec.Replicas == 0
	wanted := u.Version(twinServes)
	// A run after --no-wait may find the replicas moved, and has yet to see that they work.
	last, _ := handover.LastToDirect(r.Command.Statements())
	asked = u.From != nil && (twinServes || !u.Moved() || last.Verb == record.VerbUndo && s.Reported != nil)
	if r.DryRun {
		if u.From != nil {
			r.out.Say(fmt.Sprintf("%s/%s: would delete its twin %s once that is empty", r.Name, name, u.From.Name))
		}
		r.out.Say(fmt.Sprintf("%s/%s: would remove Handover's label and records", r.Name, name))
		if asked {
			forecast, to := s.Forecast(name), u.To.DeepCopy()
			if to.Spec.Template = *wanted.PodTemplateSpec; twinServes && s.Reported.Forecast != nil {
				// The coordinator alone knows its config.
				forecast = *s.Reported.Forecast
			}
			release.PrintPlan(ctx, r.out, r.Client, u.From, to, lastForecast(forecast, u.Pair))
		}
		return "", false, nil
	}
	if err := r.MayUndo(ctx, u); err != nil || !asked {
		return release.Fingerprint(wanted), false, err
	}
	template, err = r.Return(ctx, u, wanted, r.Reason)
	return template, true, err
}

// checkUndo refuses while it is not clear which version serves.
func checkUndo(s view.Pair, u Undoing) error {
	w, original := s.Reported, u.To.Name
	if err := refuseDeclared(s.Workload); err != nil {
		return err
	}
	if w == nil {
		if u.Moved() && (*u.To.Spec.Replicas > 0 || u.Alike()) {
			return nil
		}
		return needsCoordinator(errors.New("none was found that knows the workload"))
	}
	moving := w.Handover != nil && !w.Moved()
	switch {
	case !w.HasSlot(u.From.Name), !w.CaughtUp(map[string]int64{original: u.To.Generation, u.From.Name: u.From.Generation}):
		return exclusive.ErrChanged
	case w.Hold != "":
		return fmt.Errorf("it is on hold: %s; lift that first with %s", text.HoldReason(w.Hold), s.Command("continue"))
	case moving && (w.Handover.To != original || !u.Alike()), w.Queued != "" && !u.Alike():
		return fmt.Errorf("a release is under way; wait for it with %s, or end it with %s", s.Command("wait"), s.Command("abort"))
	case !moving && w.Active != original && *u.To.Spec.Replicas > 0 && !u.Alike():
		return fmt.Errorf("%s and %s both have replicas, of different versions; choose one with %s", original, u.From.Name, s.Command("switch --to DEPLOYMENT"))
	}
	return nil
}
