package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/drift"
	"github.com/handover-dev/handover/internal/output/status"
)

func explainCommand(t *target) *cobra.Command {
	var output format
	command := &cobra.Command{
		Use:   "explain [OBJECT]",
		Short: "Say what is stuck, why, and what to type",
		Long: `Tell the story of one object: what is rolling from what to what, what blocks it, what its autoscaler
is doing, and the next command. OBJECT is a workload, or deployment/, statefulset/, hpa/ or scaledobject/NAME.
With none, list all that is wrong, in all namespaces unless -n names one. It needs no coordinator.`,
		Example: `  handover explain
  handover explain deployment/api -n shop
  handover explain web -n shop -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			e, err := t.explain(command.Context(), args)
			if err != nil {
				return err
			}
			return write(command.OutOrStdout(), output, e, e.render(time.Now()))
		},
	}
	command.Flags().VarP(&output, "output", "o", "json or yaml")
	command.Flags().BoolP("all-namespaces", "A", false, "All namespaces, which is the default")
	return t.asksCoordinator(command)
}

func (t *target) explain(ctx context.Context, args []string) (explanation, error) {
	if len(args) == 0 {
		seen, err := t.survey(ctx, new(remote.Leaders), t.filter(nil))
		return allThatIsWrong(seen), err
	}
	o, err := t.object(ctx, args[0])
	if err != nil {
		return explanation{}, err
	}
	seen, err := t.survey(ctx, new(remote.Leaders), status.Filter{Namespace: o.namespace})
	if err != nil {
		return explanation{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if seen.cluster == nil {
		if seen.cluster, err = t.load(ctx, o.namespace, nil); err != nil {
			return explanation{}, err
		}
	}
	e, rolling, err := storyOf(o, seen, seen.cluster.Autoscalers(o.namespace))
	if err == nil {
		err = t.addRollouts(ctx, &e, o, rolling)
	}
	for i := range e.Workloads {
		t.addDrift(ctx, &e.Workloads[i])
	}
	return e, err
}

// addDrift reads the templates, which a coordinator compares only for a handover. What cannot be read is left out.
func (t *target) addDrift(ctx context.Context, w *status.Workload) {
	client, err := t.client()
	if err != nil || len(w.Slots) != 2 {
		return
	}
	var slots [2]*kube.Deployment
	for i, slot := range w.Slots {
		slots[i], _ = client.Deployment(ctx, w.Namespace, slot.Name)
	}
	w.Drift = new(drift.Memo).Of(slots)
}

func allThatIsWrong(seen sight) explanation {
	e := newExplanation(slices.Concat(seen.caveats(), seen.notes))
	for _, w := range seen.Workloads {
		if w.Stall != nil || w.Error != "" || w.Phase == machine.Held || w.Phase == machine.Waiting || w.Phase == machine.Paused || w.Rejected != "" {
			e.Workloads = append(e.Workloads, w)
		}
	}
	for _, r := range seen.Rollouts {
		if ailing(r) || r.State == status.Rolling && len(r.Problems) > 0 {
			e.Rollouts = append(e.Rollouts, r)
		}
	}
	for _, cause := range seen.StoreErrors {
		e.Notes = append(e.Notes, "Cannot save history and timers in the coordinator "+cause)
	}
	e.Findings = append(e.Findings, seen.Findings...)
	return e
}

// storyOf gathers what belongs with an object, and names those whose rollouts do.
func storyOf(o object, seen sight, autoscalers []*kube.HPA) (e explanation, rolling []object, err error) {
	e = newExplanation(seen.caveats())
	of := func(ref kube.Ref) object { return object{objectKind(ref.Kind), o.namespace, ref.Name} }
	self := func(h *kube.HPA) object { return object{objectKind(h.Kind()), o.namespace, h.Name} }
	target := o
	if o.kind == kindHPA || o.kind == kindScaledObject {
		i := slices.IndexFunc(autoscalers, func(h *kube.HPA) bool { return self(h) == o })
		if i < 0 {
			return e, nil, o.notFound()
		}
		target = of(autoscalers[i].Target())
	}
	if i := slices.IndexFunc(seen.Workloads, func(w status.Workload) bool { return o.kind == kindWorkload && w.IsProtection() && w.Name == o.name }); i >= 0 {
		target = activeObject(seen.Workloads[i])
	}
	about := []object{target}
	for _, w := range seen.Workloads {
		if !w.IsProtection() && (target.kind == kindWorkload && w.Name == target.name || target.kind == kindDeployment && hasSlot(w, target.name)) {
			e.Workloads = append(e.Workloads, w)
			for _, slot := range w.Slots {
				if one := (object{kindDeployment, o.namespace, slot.Name}); one != target && !slot.Missing {
					about = append(about, one)
				}
			}
		}
	}
	for _, w := range seen.Workloads {
		if w.IsProtection() && slices.Contains(about, activeObject(w)) {
			e.Workloads = append(e.Workloads, w)
		}
	}
	if o.kind == kindWorkload && len(e.Workloads) == 0 {
		return e, nil, fmt.Errorf("%w; for a single Deployment, write deployment/%s", seen.missing(status.Filter{Namespace: o.namespace, Name: o.name}), o.name)
	}
	rolling = slices.DeleteFunc(slices.Clone(about), func(one object) bool { return !one.rolls() })
	for _, h := range autoscalers {
		if slices.Contains(about, of(h.Target())) {
			e.Autoscalers, about = append(e.Autoscalers, storyOfAutoscaler(h)), append(about, self(h))
		}
	}
	for _, f := range seen.Findings {
		if slices.Contains(about, object{objectKind(f.Kind), f.Namespace, f.Name}) || len(e.Workloads) > 0 && f.Workload == e.Workloads[0].Name {
			e.Findings = append(e.Findings, f)
		}
	}
	return e, rolling, nil
}

// addRollouts reads them afresh, since a coordinator lists none that is complete or ignored.
func (t *target) addRollouts(ctx context.Context, e *explanation, asked object, rolling []object) error {
	client, err := t.client()
	if err != nil {
		return err
	}
	cfg, err := t.config()
	if err != nil {
		return err
	}
	for _, o := range rolling {
		r, lacking, err := readRollout(ctx, client, o, cfg.Guards.Wait())
		switch {
		case err != nil && o == asked:
			return err
		case err != nil:
			lacking = []string{err.Error()}
		case o == asked || r.State != status.Complete || len(e.Workloads) == 0:
			e.Rollouts = append(e.Rollouts, r.Rollout)
		}
		for _, note := range lacking {
			if !slices.Contains(e.Notes, note) {
				e.Notes = append(e.Notes, note)
			}
		}
	}
	return nil
}
