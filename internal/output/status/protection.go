package status

import "github.com/handover-dev/handover/fsm"

// Pause is a pause by hand, with the command that ends it.
type Pause struct {
	fsm.Pause
	Next string `json:"next"`
}

// IsProtection says that it is one autoscaler that is protected or paused by hand, and no pair.
func (w Workload) IsProtection() bool { return w.Source == SourceProtection }

// Protections finds the name of a protection by the namespace, kind and name of its target.
type Protections map[[3]string]string

// ProtectionsOf indexes those among some workloads.
func ProtectionsOf(workloads []Workload) Protections {
	all := Protections{}
	for i := range workloads {
		if w := &workloads[i]; w.IsProtection() {
			all[[3]string{w.Namespace, w.Kind, w.Active}] = w.Name
		}
	}
	return all
}

// Claim gives a rollout that is no slot's to the protection of its object, if there is one.
func (p Protections) Claim(r Rollout) Rollout {
	if r.Workload == "" {
		r.Workload = p[[3]string{r.Namespace, r.Kind, r.Name}]
	}
	return r
}
