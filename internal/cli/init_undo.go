package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/handovers/twin"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

func (t *target) undo(command *cobra.Command, n twin.Namespace, name string, options *following) error {
	u, asked, err := t.beginUndo(command, n, name, options)
	if err != nil || options.dryRun {
		return timedOut(command.Context(), err)
	}
	ctx, prefix, again := command.Context(), n.Name+"/"+name+": ", fmt.Sprintf("`handover init %s --undo -n %s`", name, n.Name)
	if asked && options.noWait {
		say(command, "The way back was asked for. To follow it, and to delete the twin: "+again)
		return nil
	}
	if asked {
		err = t.follow(command, options, status.Filter{Namespace: n.Name, Name: name}, name)
	}
	if err == nil && u.From != nil {
		if err = n.DeleteTwin(ctx, u); err == nil {
			say(command, prefix+"deleted its twin "+u.From.Name)
		}
	}
	var changed bool
	if err == nil {
		changed, err = n.Unmark(ctx, name)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w\nIt is still a workload. To go on, run %s", timedOut(ctx, err), again)
	case changed:
		say(command, prefix+"it is one Deployment again")
	default:
		say(command, prefix+"it is no workload; nothing to do")
	}
	return nil
}

// beginUndo checks all that it can, and then asks for the way back if one is needed, or prints the plan.
func (t *target) beginUndo(command *cobra.Command, n twin.Namespace, name string, options *following) (u twin.Undoing, asked bool, err error) {
	ctx, cancel := context.WithTimeout(command.Context(), answerTimeout+requestTimeout)
	defer cancel()
	if u, err = n.PlanUndo(ctx, name); err != nil {
		return u, false, err
	}
	var s subject
	if u.From != nil {
		if s, err = t.subject(ctx, status.Filter{Namespace: n.Name, Name: name}); err != nil {
			return u, false, err
		}
		if err := checkUndo(s, u); err != nil {
			return u, false, err
		}
	}
	wanted, twinServes := u.To, s.shown != nil && s.shown.Active != name && *u.To.Spec.Replicas == 0
	if twinServes {
		wanted = u.WithTwinsVersion()
	}
	asked = u.From != nil && (twinServes || !u.Moved())
	if options.dryRun {
		if u.From != nil {
			say(command, fmt.Sprintf("%s/%s: would delete its twin %s once that is empty", n.Name, name, u.From.Name))
		}
		say(command, fmt.Sprintf("%s/%s: would remove Handover's label and records", n.Name, name))
		if asked {
			forecast := s.Forecast(name)
			if twinServes && s.shown.Forecast != nil {
				// The coordinator alone knows its config.
				forecast = *s.shown.Forecast
			}
			printPlan(ctx, command, n.Client, u.From, wanted, lastForecast(forecast, u.Pair))
		}
		return u, false, nil
	}
	if err := n.MayUndo(ctx, u); err != nil || !asked {
		return u, false, err
	}
	return u, true, n.Return(ctx, u, wanted, s.Asking(string(fsm.Switch)+" "+name, s.Sign(ctx, "init --undo", options.reason)))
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
	moving := w.Handover != nil && w.Phase != fsm.Settling
	switch {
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
func lastForecast(f fsm.Forecast, p twin.Pair) fsm.Forecast {
	if p.Annotation(keys.Settle) == "" {
		f.Settle = "0s"
	}
	return f
}
