package workload

import (
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

// unstated is what Kubernetes fills in for both amounts of a strategy.
var unstated = machine.Amount{Value: 25, Percent: true}

// room is the maxSurge and maxUnavailable of a pair that has neither setting. Where a Deployment's own
// strategy lets old pods go first, new ones may have no other way in, as with one pod on each node.
func (o Objects) room(base machine.Settings) (surge, unavailable machine.Amount) {
	// After `handover init` the twin's strategy is only a copy, and the original's the one that is kept up.
	slots := o.Existing()
	if len(slots) == 2 && slots[1].Name == o.Key.Name {
		slices.Reverse(slots)
	}
	for _, d := range slots {
		switch s := d.Strategy; {
		case s.MaxSurge.Value == 0 && s.MaxUnavailable.Value == 0 && s.OnePerNode:
			// Recreate. One pod at a time needs no outage.
			return base.MaxSurge, machine.Amount{Value: 1}
		case s.MaxUnavailable.Value == 0:
		case s.MaxUnavailable != unstated, s.MaxSurge.Value == 0, s.OnePerNode:
			return s.MaxSurge, s.MaxUnavailable
		}
		if o.madeByInit() {
			break
		}
	}
	return base.MaxSurge, base.MaxUnavailable
}

// madeByInit says that both slots exist, and that one is a twin from `handover init`.
func (o Objects) madeByInit() bool {
	slots := o.Existing()
	return len(slots) == 2 && slices.ContainsFunc(slots, func(d *kube.Deployment) bool { return d.PodLabels.Get(keys.Slot) == d.Name })
}
