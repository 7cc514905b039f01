package scan

import (
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/handovers/workload"
)

// Complete says that a Deployment's status shows all that its spec asks for.
func Complete(d *kube.Deployment) bool {
	return d.Observed && d.Current == d.Replicas && d.Updated == d.Replicas && d.Available == d.Replicas
}

// rollouts finds the owners that say they are rolling, although both slots are as they
// should end. Only for those are the old slot's pods read.
func (s Source) rollouts(view guard.View) []guard.Rollout {
	if s.ScaleInfoCache.FromFiles() {
		return nil
	}
	var open []guard.Rollout
	var selectors []string
	for name, slot := range view.Slots {
		old := s.Cache.Deployments.Get(view.Namespace, name)
		if slot.Workload == "" || old == nil || old.Controller == nil || old.Replicas > 0 || !Complete(old) {
			continue
		}
		objects := s.Catalog.Gather(workload.Key{Namespace: view.Namespace, Name: slot.Workload}, machine.State{})
		d := objects.Describe()
		serves := func(active *kube.Deployment) bool {
			return active.Name == d.Named && active.Replicas > 0 && Complete(active)
		}
		if d.Released || d.Owner == nil || !d.Owner.Rolling || !slices.ContainsFunc(objects.Existing(), serves) {
			continue
		}
		open = append(open, guard.Rollout{Old: old.ScaleInfo(), New: d.Named, Resource: objects.OwnerResource.GroupResource().String(), NudgeKey: d.Owner.NudgeKey})
		selectors = append(selectors, old.Selector)
	}
	pods := s.ScaleInfoCache.Leftovers.Watch(view.Namespace, selectors)
	var known []guard.Rollout
	for _, rollout := range open {
		if left, listed := pods[rollout.Old.Selector]; listed {
			rollout.Pods = left
			known = append(known, rollout)
		}
	}
	return known
}
