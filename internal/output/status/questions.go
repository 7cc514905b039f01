package status

import (
	"slices"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// HasSlot says that a Deployment belongs to the workload.
func (w Workload) HasSlot(name string) bool {
	return slices.ContainsFunc(w.Slots, func(s Slot) bool { return s.Name == name })
}

// ActiveAndIdle returns the slot that has the replicas or is getting them, and the other.
func (w Workload) ActiveAndIdle() (active, idle Slot) {
	for _, slot := range w.Slots {
		if slot.Name == w.Active {
			active = slot
		} else {
			idle = slot
		}
	}
	return active, idle
}

// CaughtUp says that this report is of the Deployments at these generations, or at later ones.
func (w Workload) CaughtUp(generations map[string]int64) bool {
	return w.Error == "" && !slices.ContainsFunc(w.Slots, func(s Slot) bool { return s.Generation < generations[s.Name] })
}

// Finding returns the workload's finding of that name, or nil.
func (w Workload) Finding(name string) *Finding {
	if i := slices.IndexFunc(w.Findings, func(f Finding) bool { return f.Finding == name }); i >= 0 {
		return &w.Findings[i]
	}
	return nil
}

// InvalidSettings returns the fault in the workload's settings, or nil.
func (w Workload) InvalidSettings() *Finding { return w.Finding(string(machine.InvalidSettings)) }

// NeedsAction says that the rollout will not go on until someone acts.
func (r Rollout) NeedsAction() bool { return r.State == Stuck || r.State == Short }
