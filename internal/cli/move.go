package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/handovers/twin"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
)

func moveCommand(t *target) *cobra.Command {
	command := &cobra.Command{
		Use:   "move DEPLOYMENT --to DEPLOYMENT",
		Short: "Move the replicas and the autoscaler from one Deployment to another, once",
		Long: `Make one handover between two Deployments that are in no workload, for a rename, a new selector or a new node pool.
Afterwards the old one is empty, the autoscaler is on the new one, and neither has a label or annotation of Handover's.

It needs a running coordinator, and exits as ` + "`handover wait`" + ` does. If it ends early, run it again to finish,
or with the names swapped to go back.`,
		Example: "  handover move web --to storefront -n shop",
		Args:    oneDeployment,
	}
	options := t.follows(command)
	command.ValidArgsFunction = cobra.NoFileCompletions
	target := command.Flags().String("to", "", "The Deployment that gets the replicas")
	_ = command.MarkFlagRequired("to") // it is defined above
	command.RunE = func(command *cobra.Command, args []string) error {
		defer options.bound(command)()
		from, fromErr := deploymentName(args[0])
		to, toErr := deploymentName(*target)
		client, err := t.client()
		if err := allOf(fromErr, toErr, err); err != nil {
			return err
		}
		n := twin.Namespace{Client: client, Name: t.namespace(), Command: &exclusive.Command{Client: client, Verb: record.VerbMove, To: to}}
		return about(n, from, t.move(command, n, from, to, options))
	}
	return command
}

func (t *target) move(command *cobra.Command, n twin.Namespace, from, to string, options *following) error {
	ctx, again := command.Context(), fmt.Sprintf("`handover move %s --to %s -n %s`", from, to, n.Name)
	m, err := t.beginMove(command, n, from, to, options)
	if err != nil || options.dryRun {
		return timedOut(ctx, err)
	}
	asked := serving{to, kube.Fingerprint(&m.To.Spec.Template)}
	switch {
	case m.Moved() || m.From == nil:
		err = t.waitForRollout(ctx, command, object{kindDeployment, n.Name, to}, goal{template: asked.template, patience: options.patience})
	case options.noWait:
		say(command, "The move was asked for. To follow it, and to remove its labels: "+again)
		return nil
	default:
		err = t.follow(command, options, status.Filter{Namespace: n.Name, Name: m.Workload}, asked, true)
	}
	if n.Command.StartOver(); err == nil {
		_, err = n.FinishMove(ctx, from, to, asked.template)
	}
	if err != nil {
		return advised{timedOut(ctx, overtakenIsFailure(err)), fmt.Sprintf("The move is not over. To go back, run `handover move %s --to %s -n %s`; to go on, %s", to, from, n.Name, again)}
	}
	done := fmt.Sprintf("%s/%s: moved to %s.", n.Name, from, to)
	if m.Moved() && !m.Begun() {
		done = fmt.Sprintf("%s/%s: it has no replicas to move, and %s serves.", n.Name, from, to)
	}
	if m.From != nil {
		done += fmt.Sprintf(" To remove it: `kubectl delete deployment %s -n %s`", from, n.Name)
	}
	say(command, done)
	return nil
}

// beginMove asks for the handover, or prints its plan. If that fails halfway, it takes its first write back.
func (t *target) beginMove(command *cobra.Command, n twin.Namespace, from, to string, options *following) (m twin.Move, err error) {
	ctx, cancel := context.WithTimeout(command.Context(), 4*requestTimeout)
	defer cancel()
	var halfway *twin.Move
	err = exclusive.Retry(ctx, func() (err error) {
		if m, err = n.PlanMove(ctx, from, to); err != nil {
			return err
		}
		if due, err := t.checkMove(ctx, command, n, m, from, options); err != nil || !due {
			return err
		}
		// The old Deployment is labelled first, which shows at no risk whether a coordinator answers for it.
		filter := status.Filter{Namespace: n.Name, Name: m.Workload}
		if !m.Begun() {
			if err := n.JoinOld(ctx, m, options.reason); err != nil {
				return err
			}
			halfway = new(m)
			if err := t.awaitSlot(ctx, filter, from); err != nil {
				return err
			}
		}
		if err := n.JoinNew(ctx, m, options.reason); err != nil {
			return err
		}
		halfway = nil
		return t.awaitSlot(ctx, filter, to)
	})
	if err != nil && halfway != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		err = errors.Join(err, n.GiveUp(ctx, *halfway))
	}
	return m, err
}

// checkMove checks all that it can, and says whether a handover is to be asked for. In a dry run it prints the plan instead.
func (t *target) checkMove(ctx context.Context, command *cobra.Command, n twin.Namespace, m twin.Move, from string, options *following) (due bool, err error) {
	to := m.To.Name
	known, silence := t.ask(ctx, status.Filter{Namespace: n.Name})
	if err := cmp.Or(refuseRuled(known, from, to), n.Command.Overtaken()); err != nil {
		return false, err
	}
	switch nothingToMove := m.Moved() || m.From == nil; {
	case nothingToMove && !m.Begun() && *m.To.Spec.Replicas == 0 && len(m.Autoscalers) == 0:
		return false, fmt.Errorf("it has no replicas to move, and %s has none either; `kubectl get deployments -n %s` shows where they are", to, n.Name)
	case nothingToMove && options.dryRun:
		say(command, from+" has no replicas to move.")
		return false, nil
	case nothingToMove:
		return false, n.MayMove(ctx, m)
	}
	w, err := t.asWorkload(ctx, n.Name, m.Workload, from, to)
	if err != nil {
		return false, err
	}
	budgets, err := n.BudgetsLeft(ctx, m)
	if err != nil {
		return false, err
	}
	for _, budget := range budgets {
		warn(command, fmt.Sprintf("Warning: the PodDisruptionBudget %s covers the pods of %s but not those of %s", budget, from, to))
	}
	forecast := moveForecast(w.Observation, to, m.Begun())
	switch {
	case options.dryRun:
		if t.configFile == "" {
			warn(command, "The plan goes by annotations and built-in settings, not by the coordinator's own defaults; to count those, pass its file as --config.")
		}
		printPlan(ctx, command, n.Client, m.From, m.To, lastForecast(forecast, m.Pair))
		return false, nil
	case forecast.Obstacle != "" && !m.Begun():
		return false, errors.New(forecast.Obstacle + "; nothing was changed")
	case silence != nil:
		return false, needsCoordinator(silence)
	}
	return true, n.MayMove(ctx, m)
}

// awaitSlot waits until a coordinator lists a Deployment in a workload.
func (t *target) awaitSlot(ctx context.Context, filter status.Filter, slot string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var leaders remote.Leaders
	for ; ctx.Err() == nil; awaitChange(ctx, leaders) {
		if list, err := t.askKnown(ctx, &leaders, filter); err == nil && slices.ContainsFunc(list.Workloads, func(w status.Workload) bool { return hasSlot(w, slot) }) {
			return nil
		}
	}
	return fmt.Errorf("no coordinator has taken up %s; check that one watches namespace %s, and that its --selector matches", slot, filter.Namespace)
}

// asWorkload shows two Deployments as the workload that they are about to be.
func (t *target) asWorkload(ctx context.Context, namespace, name string, slots ...string) (w standalone.Workload, err error) {
	own, err := t.config()
	if err != nil {
		return w, err
	}
	cluster, err := t.load(ctx, namespace, &config.Config{Guessed: true, Defaults: own.Defaults, Workloads: []config.Rule{{Name: name, Deployments: slots}}})
	if err != nil {
		return w, err
	}
	filter := status.Filter{Namespace: namespace, Name: name}
	found := cluster.Workloads(filter)
	if len(found) == 0 {
		return w, notFound(filter)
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
