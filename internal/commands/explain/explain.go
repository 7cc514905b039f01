// Package explain is `handover explain`: what is stuck, why, and what to type.
package explain

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/evidence"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/drift"
	"github.com/handover-dev/handover/internal/output/status"
)

// All returns everything that is wrong.
func All(ctx context.Context, c *view.Cluster, noLogs bool) (Explanation, error) {
	seen, err := c.Survey(ctx, c.Filter(""))
	e := allThatIsWrong(seen)
	e.addEvidence(ctx, c, seen, noLogs)
	return e, err
}

// One tells the story of the object that an argument names.
func One(ctx context.Context, c *view.Cluster, object string, noLogs bool) (Explanation, error) {
	c = c.Once()
	o, err := c.Object(ctx, object)
	if err != nil {
		return Explanation{}, err
	}
	seen, autoscalers, err := c.Around(ctx, o)
	if err != nil {
		return Explanation{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, commands.RequestTimeout)
	defer cancel()
	e, rolling, err := storyOf(o, seen, autoscalers)
	if err == nil {
		err = addRollouts(ctx, c, &e, o, rolling, seen.Rollouts)
	}
	for i := range e.Workloads {
		addDrift(ctx, c, &e.Workloads[i])
	}
	e.addEvidence(ctx, c, seen, noLogs)
	return e, err
}

// addDrift reads the templates, which a coordinator compares only for a handover. What cannot be read is left out.
func addDrift(ctx context.Context, c *view.Cluster, w *status.Workload) {
	client, err := c.Client()
	if err != nil || len(w.Slots) != 2 {
		return
	}
	var slots [2]*kube.Deployment
	for i, slot := range w.Slots {
		slots[i], _ = client.Deployment(ctx, w.Namespace, slot.Name)
	}
	w.Drift = new(drift.Memo).Of(slots)
}

func allThatIsWrong(seen view.Snapshot) Explanation {
	e := newExplanation(slices.Concat(seen.Caveats(), seen.Unchecked))
	for _, w := range seen.Workloads {
		if w.Stall != nil || w.Error != "" || w.Phase == machine.Held || w.Phase == machine.Waiting || w.Phase == machine.Paused || w.Rejected != "" {
			e.Workloads = append(e.Workloads, w)
		}
	}
	for _, r := range seen.Rollouts {
		if r.NeedsAction() || r.State == status.Rolling && len(r.Problems) > 0 {
			e.Rollouts = append(e.Rollouts, r)
		}
	}
	for _, cause := range seen.StoreErrors {
		e.Notes = append(e.Notes, "Cannot save history and timers in the coordinator "+cause)
	}
	e.Findings = append(e.Findings, seen.Findings...)
	return e
}

// storyOf gathers what belongs with an view.Object, and names those whose rollouts do.
func storyOf(o view.Object, seen view.Snapshot, autoscalers []*kube.HPA) (e Explanation, rolling []view.Object, err error) {
	e = newExplanation(seen.Caveats())
	of := func(ref kube.Ref) view.Object {
		return view.Object{Kind: view.Kind(ref.Kind), Namespace: o.Namespace, Name: ref.Name}
	}
	self := func(h *kube.HPA) view.Object {
		return view.Object{Kind: view.Kind(h.Kind()), Namespace: o.Namespace, Name: h.Name}
	}
	target := o
	if o.Kind == view.KindHPA || o.Kind == view.KindScaledObject {
		i := slices.IndexFunc(autoscalers, func(h *kube.HPA) bool { return self(h) == o })
		if i < 0 {
			return e, nil, o.NotFound()
		}
		target = of(autoscalers[i].Target())
	}
	if i := slices.IndexFunc(seen.Workloads, func(w status.Workload) bool {
		return o.Kind == view.KindWorkload && w.IsProtection() && w.Name == o.Name
	}); i >= 0 {
		target = view.ActiveObject(seen.Workloads[i])
	}
	about := []view.Object{target}
	for _, w := range seen.Workloads {
		if !w.IsProtection() && (target.Kind == view.KindWorkload && w.Name == target.Name || target.Kind == view.KindDeployment && w.HasSlot(target.Name)) {
			e.Workloads = append(e.Workloads, w)
			for _, slot := range w.Slots {
				if one := (view.Object{Kind: view.KindDeployment, Namespace: o.Namespace, Name: slot.Name}); one != target && !slot.Missing {
					about = append(about, one)
				}
			}
		}
	}
	for _, w := range seen.Workloads {
		if w.IsProtection() && slices.Contains(about, view.ActiveObject(w)) {
			e.Workloads = append(e.Workloads, w)
		}
	}
	if o.Kind == view.KindWorkload && len(e.Workloads) == 0 {
		return e, nil, fmt.Errorf("%w; for a single Deployment, write deployment/%s", seen.Missing(status.Filter{Namespace: o.Namespace, Name: o.Name}), o.Name)
	}
	rolling = slices.DeleteFunc(slices.Clone(about), func(one view.Object) bool { return !one.Rolls() })
	for _, h := range autoscalers {
		if slices.Contains(about, of(h.Target())) {
			e.Autoscalers, about = append(e.Autoscalers, storyOfAutoscaler(h)), append(about, self(h))
		}
	}
	for _, f := range seen.Findings {
		if slices.Contains(about, view.Object{Kind: view.Kind(f.Kind), Namespace: f.Namespace, Name: f.Name}) || len(e.Workloads) > 0 && f.Workload == e.Workloads[0].Name {
			e.Findings = append(e.Findings, f)
		}
	}
	return e, rolling, nil
}

// addRollouts reads them afresh, since a coordinator lists none that is complete or ignored.
func addRollouts(ctx context.Context, c *view.Cluster, e *Explanation, asked view.Object, rolling []view.Object, reported []status.Rollout) error {
	cfg, err := c.Config()
	if err != nil {
		return err
	}
	for _, o := range rolling {
		r, lacking, err := c.Rollout(ctx, o, cfg.Guards.Wait())
		switch {
		case err != nil && o == asked:
			return err
		case err != nil:
			lacking = []string{err.Error()}
		case r.State == status.RolloutPaused && slices.ContainsFunc(e.Workloads, func(w status.Workload) bool { return w.RejectedVersion != "" }):
			// The pause is Handover's, and the workload tells why.
		case o == asked || r.State != status.Complete || len(e.Workloads) == 0:
			if r.State == status.Rolling && slices.ContainsFunc(reported, func(theirs status.Rollout) bool { return sameAndStuck(theirs, r.Rollout) }) {
				r.State = status.Stuck
			}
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

// sameAndStuck lets a coordinator's verdict count, since that has its own patience and has watched for longer.
func sameAndStuck(theirs, ours status.Rollout) bool {
	return theirs.State == status.Stuck && theirs.Kind == ours.Kind && theirs.Name == ours.Name && slices.Equal(theirs.To, ours.To) &&
		len(theirs.Problems) > 0 && len(ours.Problems) > 0 && theirs.Problems[0].Cause == ours.Problems[0].Cause
}

// mostEvidence bounds the requests of a list in which much is wrong.
const mostEvidence = 20

func (e *Explanation) addEvidence(ctx context.Context, c *view.Cluster, seen view.Snapshot, noLogs bool) {
	troubled := slices.DeleteFunc(slices.Clone(e.Rollouts), func(r status.Rollout) bool { return len(r.Problems) == 0 })
	if len(troubled) > mostEvidence {
		troubled = troubled[:mostEvidence]
		e.Notes = append(e.Notes, fmt.Sprintf("Logs and changes are shown for the first %d. For another, name it, as in `handover explain deployment/NAME`.", mostEvidence))
	}
	e.Evidence = make([]evidence.Evidence, len(troubled))
	var reading sync.WaitGroup
	for i, r := range troubled {
		paired := r.Kind == string(view.KindDeployment) && slices.ContainsFunc(seen.Workloads, func(w status.Workload) bool {
			return w.Namespace == r.Namespace && len(w.Slots) == 2 && w.HasSlot(r.Name)
		})
		guarded := slices.ContainsFunc(seen.Workloads, func(w status.Workload) bool {
			return w.IsGuarded() && w.Namespace == r.Namespace && w.Kind == r.Kind && w.Active == r.Name
		})
		reading.Go(func() {
			e.Evidence[i] = evidence.Of(ctx, c, r, evidence.Options{NoLogs: noLogs, Paired: paired, Guarded: guarded})
		})
	}
	reading.Wait()
}
