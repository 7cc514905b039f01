package workload

import (
	"slices"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/declared"
)

// Declaration is what the config asks of the workload's HPA.
func (o Objects) Declaration(d Description, state machine.State) declared.Input {
	in := declared.Input{
		Coordinator: d.Coordinator, Namespace: o.Key.Namespace, Name: o.freeName, HPAs: o.HPAs, Describe: Autoscaler, Slots: d.Slots, State: state,
		// With no config at all, a forgotten flag would delete every declared HPA.
		Keep: d.dormant || o.rules.config.IsEmpty(),
	}
	if !d.Released {
		in.Wanted = d.autoscaler
	}
	// A renamed rule hands its HPA on to the workload that has the slots now.
	if slices.ContainsFunc(o.Existing(), func(slot *kube.Deployment) bool {
		claim, ok := o.rules.classify(slot)
		return ok && claim.key != o.Key
	}) {
		in.Keep = true
	}
	return in
}

// freeHPAName is the workload's name, unless that is some other HPA's.
func (c *Catalog) freeHPAName(key Key) string {
	name := strings.ReplaceAll(strings.ToLower(key.Name), "_", "-")
	if other := c.cache.HPAs.Get(key.Namespace, name); other != nil && other.Declared == "" {
		name += "-handover"
	}
	return name
}

// Has says whether an HPA of that name is among the objects.
func (o Objects) Has(h *kube.HPA) bool {
	return slices.ContainsFunc(o.HPAs, func(other *kube.HPA) bool { return other.Name == h.Name })
}
