package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/handovers/releasing"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/handovers/twin"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

func (t *target) undo(command *cobra.Command, n twin.Namespace, name string, options *following) error {
	ctx, prefix, again := command.Context(), n.Name+"/"+name+": ", fmt.Sprintf("`handover init %s --undo -n %s`", name, n.Name)
	var template string
	var asked bool
	err := exclusive.Retry(ctx, func() (err error) {
		template, asked, err = t.beginUndo(command, n, name, options)
		return err
	})
	switch {
	case err != nil || options.dryRun:
		return timedOut(ctx, err)
	case asked && options.noWait:
		say(command, "The way back was asked for. To follow it, and to delete the twin: "+again)
		return nil
	case asked:
		err = t.follow(command, options, status.Filter{Namespace: n.Name, Name: name}, serving{name, template}, true)
		n.Command.StartOver()
	}
	var deleted string
	var unmarked bool
	if err == nil {
		deleted, unmarked, err = n.FinishUndo(ctx, name, template)
	}
	if deleted != "" {
		say(command, prefix+"deleted its twin "+deleted)
	}
	if asked {
		err = overtakenIsFailure(err)
	}
	switch {
	case err != nil:
		return advised{timedOut(ctx, err), "It is still a workload. To go on, run " + again}
	case unmarked:
		say(command, prefix+"it is one Deployment again")
	default:
		say(command, prefix+"it is no workload; nothing to do")
	}
	return nil
}

// beginUndo checks all that it can, and then asks for the way back if one is needed, or prints the plan.
// It returns the fingerprint of the template that the original is to end with.
func (t *target) beginUndo(command *cobra.Command, n twin.Namespace, name string, options *following) (template string, asked bool, err error) {
	ctx, cancel := context.WithTimeout(command.Context(), answerTimeout+requestTimeout)
	defer cancel()
	u, err := n.PlanUndo(ctx, name)
	if err != nil {
		return "", false, err
	}
	var s subject
	if u.From != nil {
		if s, err = t.subject(ctx, status.Filter{Namespace: n.Name, Name: name}); err != nil {
			return "", false, err
		}
		if err := cmp.Or(n.Command.Overtaken(), checkUndo(s, u)); err != nil {
			return "", false, err
		}
	}
	twinServes := s.shown != nil && s.shown.Active != name && *u.To.Spec.Replicas == 0
	wanted := u.Version(twinServes)
	// A run after --no-wait may find the replicas moved, and has yet to see that they work.
	last, _ := handover.LastToDirect(n.Command.Statements())
	asked = u.From != nil && (twinServes || !u.Moved() || last.Verb == record.VerbUndo && s.shown != nil)
	if options.dryRun {
		if u.From != nil {
			say(command, fmt.Sprintf("%s/%s: would delete its twin %s once that is empty", n.Name, name, u.From.Name))
		}
		say(command, fmt.Sprintf("%s/%s: would remove Handover's label and records", n.Name, name))
		if asked {
			forecast, to := s.Forecast(name), u.To.DeepCopy()
			if to.Spec.Template = *wanted.PodTemplateSpec; twinServes && s.shown.Forecast != nil {
				// The coordinator alone knows its config.
				forecast = *s.shown.Forecast
			}
			printPlan(ctx, command, n.Client, u.From, to, lastForecast(forecast, u.Pair))
		}
		return "", false, nil
	}
	if err := n.MayUndo(ctx, u); err != nil || !asked {
		return releasing.Fingerprint(wanted), false, err
	}
	template, err = n.Return(ctx, u, wanted, options.reason)
	return template, true, err
}

// checkUndo refuses while it is not clear which version serves.
func checkUndo(s subject, u twin.Undoing) error {
	w, original := s.shown, u.To.Name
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
	case !hasSlot(*w, u.From.Name), !caughtUp(*w, map[string]int64{original: u.To.Generation, u.From.Name: u.From.Generation}):
		return exclusive.ErrChanged
	case w.Hold != "":
		return fmt.Errorf("it is on hold: %s; lift that first with %s", holdReason(w.Hold), s.command("continue"))
	case moving && (w.Handover.To != original || !u.Alike()), w.Queued != "" && !u.Alike():
		return fmt.Errorf("a release is under way; wait for it with %s, or end it with %s", s.command("wait"), s.command("abort"))
	case !moving && w.Active != original && *u.To.Spec.Replicas > 0 && !u.Alike():
		return fmt.Errorf("%s and %s both have replicas, of different versions; choose one with %s", original, u.From.Name, s.command("switch --to DEPLOYMENT"))
	}
	return nil
}

func refuseDeclared(w standalone.Workload) error {
	if w.Named != "" {
		return fmt.Errorf("%s is declared active by the annotation %s; remove that first", w.Named, keys.Active)
	}
	return nil
}

func needsCoordinator(cause error) error {
	// Not wrapped: a coordinator that cannot be reached would be explained as a cluster that cannot.
	return fmt.Errorf("only a running coordinator moves replicas, and %s; start one as docs/install.md says, or name it with --address. Nothing was changed", cause.Error())
}

// lastForecast is that of a handover after which there is no workload.
func lastForecast(f handover.Forecast, p twin.Pair) handover.Forecast {
	if p.Annotation(keys.Settle) == "" {
		f.Settle = "0s"
	}
	return f
}
