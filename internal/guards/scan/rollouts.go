package scan

import (
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/handovers/workload"
)

// podUser is the guards' name among those who watch pods.
const podUser = "guards"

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
	var emptied []*kube.Rollable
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
		emptied = append(emptied, new(old.Rollable(nil)))
	}
	namespace := view.Namespace
	s.Cache.Pods.Watch(namespace, podUser, emptied, func(old, now *kube.PodReport) {
		if old == nil || now == nil || old.Phase != now.Phase {
			s.PodsChanged(namespace)
		}
	})
	var known []guard.Rollout
	for i, rollout := range open {
		if left, err := s.Cache.Pods.WithLeftovers(podUser, emptied[i]); err == nil {
			rollout.Pods = left
			known = append(known, rollout)
		}
	}
	return known
}
