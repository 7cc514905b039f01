package status

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// Pause is a pause by hand, with the command that ends it.
type Pause struct {
	record.Pause
	Next string `json:"next"`
}

// IsProtection says that it is one autoscaler that is protected or paused by hand, and no pair.
func (w Workload) IsProtection() bool { return w.Source == SourceProtection }

// IsGuarded says that it is one Deployment with steps or a rollback, and no pair.
func (w Workload) IsGuarded() bool { return w.Source == SourceGuarded }

// Protections finds the name of a protection, or of a guarded Deployment, by the namespace, kind and name of its target.
type Protections map[[3]string]string

// ProtectionsOf indexes those among some workloads.
func ProtectionsOf(workloads []Workload) Protections {
	all := Protections{}
	for i := range workloads {
		if w := &workloads[i]; w.IsGuarded() || w.IsProtection() && w.Pair == "" {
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

// byUrgency has the phases of a protection, the one that says most first.
var byUrgency = []machine.Phase{machine.Stalled, machine.Paused, machine.Protecting, machine.Settling, machine.Steady}

// FoldProtections moves those of a pair's slots into the row of that pair, where it is listed.
func (l *List) FoldProtections() {
	ofPairs := map[[2]string][]Workload{}
	for _, w := range l.Workloads {
		if key := [2]string{w.Namespace, w.Pair}; w.Pair != "" {
			ofPairs[key] = append(ofPairs[key], w)
		}
	}
	if len(ofPairs) == 0 {
		return
	}
	folded := map[[2]string]bool{}
	for i := range l.Workloads {
		w := &l.Workloads[i]
		if key := [2]string{w.Namespace, w.Name}; !w.IsProtection() && len(ofPairs[key]) > 0 {
			w.fold(ofPairs[key])
			folded[key] = true
		}
	}
	l.Workloads = slices.DeleteFunc(l.Workloads, func(w Workload) bool { return folded[[2]string{w.Namespace, w.Pair}] })
}

func (w *Workload) fold(protections []Workload) {
	w.Autoscalers = slices.Clone(w.Autoscalers)
	for _, p := range protections {
		for i, a := range w.Autoscalers {
			if len(p.Autoscalers) > 0 && p.Autoscalers[0].Kind == a.Kind && p.Autoscalers[0].Name == a.Name {
				w.Autoscalers[i].Protection = p.Phase
			}
		}
	}
	p := slices.MinFunc(protections, func(a, b Workload) int {
		return cmp.Or(cmp.Compare(slices.Index(byUrgency, a.Phase), slices.Index(byUrgency, b.Phase)), cmp.Compare(a.Name, b.Name))
	})
	w.Pause, w.Error, w.PausedSince = p.Pause, cmp.Or(w.Error, p.Error), cmp.Or(w.PausedSince, p.PausedSince)
	if p.Pause != nil && len(w.Autoscalers) > 1 {
		w.Pause = &Pause{Pause: p.Pause.Pause, Next: fmt.Sprintf("handover resume %s -n %s", w.Name, w.Namespace)}
	}
	switch {
	case p.Stall != nil:
		w.Protection = fmt.Sprintf("Its protection is stalled (%s): %s. Next: %s", p.Stall.Reason, p.Stall.Message, p.Stall.Next)
	case p.Phase != machine.Steady || w.Handover == nil:
		w.Protection = p.Protection
	}
	if w.Would = append(slices.Clip(w.Would), p.Would...); w.Phase == machine.Steady && p.Phase != machine.Steady {
		w.Since = p.Since
	}
}

// ShownPhase is its own, or while it rests that of its protection.
func (w Workload) ShownPhase() machine.Phase {
	for _, phase := range byUrgency {
		if w.Phase == machine.Steady && slices.ContainsFunc(w.Autoscalers, func(a Autoscaler) bool { return a.Protection == phase }) {
			return phase
		}
	}
	return w.Phase
}
