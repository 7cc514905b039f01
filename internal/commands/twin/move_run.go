package twin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/await"
	"github.com/handover-dev/handover/internal/commands/release"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
)

// RunMove makes one handover between two Deployments that are in no workload, and leaves no mark on either.
func RunMove(ctx context.Context, c *view.Cluster, out commands.Output, from view.Object, to string, options await.Options) error {
	return start(ctx, c, out, from, options, exclusive.Command{Verb: record.VerbMove, To: to}, func(ctx context.Context, r run) error { return r.move(ctx, from.Name, to) })
}

func (r run) move(ctx context.Context, from, to string) error {
	again := fmt.Sprintf("`handover move %s --to %s -n %s`", from, to, r.Name)
	m, err := r.beginMove(ctx, from, to)
	if err != nil || r.DryRun {
		return commands.OrTimedOut(ctx, err)
	}
	asked := await.Asked{Deployment: to, Template: kube.Fingerprint(&m.To.Spec.Template), Settled: true}
	switch {
	case m.Moved() || m.From == nil:
		err = await.Rollout(ctx, r.cluster, r.out, view.Deployment(r.Name, to), await.Goal{Template: asked.Template, Patience: r.Patience})
	case r.NoWait:
		r.out.Say("The move was asked for. To follow it, and to remove its labels: " + again)
		return nil
	default:
		err = r.Follow(ctx, r.cluster, r.out, status.Filter{Namespace: r.Name, Name: m.Workload}, asked)
	}
	if r.Command.StartOver(); err == nil {
		_, err = r.FinishMove(ctx, from, to, asked.Template)
	}
	if err != nil {
		return commands.WithAdvice(commands.OrTimedOut(ctx, overtakenIsFailure(err)), fmt.Sprintf("The move is not over. To go back, run `handover move %s --to %s -n %s`; to go on, %s", to, from, r.Name, again))
	}
	done := fmt.Sprintf("%s/%s: moved to %s.", r.Name, from, to)
	if m.Moved() && !m.Begun() {
		done = fmt.Sprintf("%s/%s: it has no replicas to move, and %s serves.", r.Name, from, to)
	}
	if m.From != nil {
		done += fmt.Sprintf(" To remove it: `kubectl delete deployment %s -n %s`", from, r.Name)
	}
	r.out.Say(done)
	return nil
}

// beginMove asks for the handover, or prints its plan. If that fails halfway, it takes its first write back.
func (r run) beginMove(ctx context.Context, from, to string) (m Move, err error) {
	ctx, cancel := context.WithTimeout(ctx, 4*commands.RequestTimeout)
	defer cancel()
	var halfway *Move
	err = exclusive.Retry(ctx, func() (err error) {
		if m, err = r.PlanMove(ctx, from, to); err != nil {
			return err
		}
		if due, err := r.checkMove(ctx, m, from); err != nil || !due {
			return err
		}
		// The old Deployment is labelled first, which shows at no risk whether a coordinator answers for it.
		filter := status.Filter{Namespace: r.Name, Name: m.Workload}
		if !m.Begun() {
			if err := r.JoinOld(ctx, m, r.Reason); err != nil {
				return err
			}
			halfway = new(m)
			if err := r.awaitSlot(ctx, filter, from); err != nil {
				return err
			}
		}
		if err := r.JoinNew(ctx, m, r.Reason); err != nil {
			return err
		}
		halfway = nil
		return r.awaitSlot(ctx, filter, to)
	})
	if err != nil && halfway != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commands.RequestTimeout)
		defer cancel()
		err = errors.Join(err, r.GiveUp(ctx, *halfway))
	}
	return m, err
}

// checkMove checks all that it can, and says whether a handover is to be asked for. In a dry run it prints the plan instead.
func (r run) checkMove(ctx context.Context, m Move, from string) (due bool, err error) {
	to := m.To.Name
	known, noAnswer := r.cluster.Ask(ctx, status.Filter{Namespace: r.Name})
	if err := cmp.Or(refuseRuled(known, from, to), r.Command.Overtaken()); err != nil {
		return false, err
	}
	switch nothingToMove := m.Moved() || m.From == nil; {
	case nothingToMove && !m.Begun() && *m.To.Spec.Replicas == 0 && len(m.Autoscalers) == 0:
		return false, fmt.Errorf("it has no replicas to move, and %s has none either; `kubectl get deployments -n %s` shows where they are", to, r.Name)
	case nothingToMove && r.DryRun:
		r.out.Say(from + " has no replicas to move.")
		return false, nil
	case nothingToMove:
		return false, r.MayMove(ctx, m)
	}
	w, err := r.asWorkload(ctx, r.Name, m.Workload, from, to)
	if err != nil {
		return false, err
	}
	budgets, err := r.BudgetsLeft(ctx, m)
	if err != nil {
		return false, err
	}
	for _, budget := range budgets {
		r.out.Warn(fmt.Sprintf("Warning: the PodDisruptionBudget %s covers the pods of %s but not those of %s", budget, from, to))
	}
	forecast := moveForecast(w.Observation, to, m.Begun())
	switch {
	case r.DryRun:
		if r.cluster.ConfigFile == "" {
			r.out.Warn("The plan goes by annotations and built-in settings, not by the coordinator's own defaults; to count those, pass its file as --config.")
		}
		release.PrintPlan(ctx, r.out, r.Client, m.From, m.To, lastForecast(forecast, m.Pair))
		return false, nil
	case forecast.Obstacle != "" && !m.Begun():
		return false, errors.New(forecast.Obstacle + "; nothing was changed")
	case noAnswer != nil:
		return false, needsCoordinator(noAnswer)
	}
	return true, r.MayMove(ctx, m)
}

// awaitSlot waits until a coordinator lists a Deployment in a workload.
func (r run) awaitSlot(ctx context.Context, filter status.Filter, slot string) error {
	ctx, cancel := context.WithTimeout(ctx, commands.RequestTimeout)
	defer cancel()
	for ; ctx.Err() == nil; r.cluster.AwaitChange(ctx, time.Second) {
		if list, err := r.cluster.Ask(ctx, filter); err == nil && slices.ContainsFunc(list.Workloads, func(w status.Workload) bool { return w.HasSlot(slot) }) {
			return nil
		}
	}
	return fmt.Errorf("no coordinator has taken up %s; check that one watches namespace %s, and that its --selector matches", slot, filter.Namespace)
}

// asWorkload shows two Deployments as the workload that they are about to be.
func (r run) asWorkload(ctx context.Context, namespace, name string, slots ...string) (w standalone.Workload, err error) {
	own, err := r.cluster.Config()
	if err != nil {
		return w, err
	}
	cluster, err := r.cluster.Load(ctx, namespace, &config.Config{Guessed: true, Defaults: own.Defaults, Workloads: []config.Rule{{Name: name, Deployments: slots}}})
	if err != nil {
		return w, err
	}
	filter := status.Filter{Namespace: namespace, Name: name}
	found := cluster.Workloads(filter)
	if len(found) == 0 {
		return w, view.NotFound(filter)
	}
	return found[0], refuseDeclared(found[0])
}

// moveForecast counts as the coordinator will: under an autoscaler, the pods of both carry the load.
func moveForecast(o handover.Observation, to string, begun bool) handover.Forecast {
	if len(o.Autoscalers) > 0 && !begun {
		o.Slots[0].Spec += o.Slots[1].Spec
	}
	return o.Forecast(to)
}
