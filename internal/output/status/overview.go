package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// Group is the workloads and rollouts that ask the same of a reader, or the findings.
type Group string

// The groups.
const (
	GroupStalled Group = "stalled"
	// GroupUnhealthy is stuck, or at rest and short of pods.
	GroupUnhealthy Group = "unhealthy"
	GroupWaiting   Group = "waiting"
	GroupMoving    Group = "moving"
	GroupSteady    Group = "steady"
	GroupFindings  Group = "findings"
)

// groups has the most urgent first.
var groups = []Group{GroupStalled, GroupUnhealthy, GroupWaiting, GroupMoving, GroupSteady, GroupFindings}

// Known says whether g is one of the groups.
func (g Group) Known() bool { return slices.Contains(groups, g) }

// Search picks what an overview lists.
type Search struct {
	// Words must all occur, in any case.
	Words string
	// Group is empty for all.
	Group Group
	// Limit bounds each of the workloads, the rollouts and the findings.
	Limit int
}

// Overview is the answer of /api/v1/overview: the most urgent part of a List.
// Its size does not grow with the number of workloads.
type Overview struct {
	List
	// Workloads and Rollouts take the place of the list's. The rollout of a slot, or of a protected object, is under its workload.
	Workloads []groupedWorkload `json:"workloads"`
	Rollouts  []groupedRollout  `json:"rollouts"`
	// Now lets a reader with another clock work out ages.
	Now time.Time `json:"now"`
	// AsOf is set if this is what a copy knew before it lost the cluster, and with it the Lease.
	AsOf time.Time `json:"asOf,omitzero"`
	// Counts are of all that matches the words, listed or not.
	Counts map[Group]int `json:"counts"`
	// Managed is the number of workloads, whatever the search.
	Managed int `json:"managed"`
}

type groupedWorkload struct {
	*Workload
	Group    Group     `json:"group"`
	Rollouts []Rollout `json:"rollouts,omitempty"`
}

type groupedRollout struct {
	Rollout
	Group Group `json:"group"`
}

// Overview counts what matches, and lists the most urgent of it.
func (l *Latest) Overview(search Search, now time.Time) Overview {
	list, asOf := l.lastKnown()
	o := Overview{List: list, Now: now, AsOf: asOf, Counts: map[Group]int{}, Managed: len(list.Workloads)}
	o.Workloads, o.Rollouts = grouped(list)
	for _, group := range groups {
		o.Counts[group] = 0
	}
	words := strings.Fields(strings.ToLower(search.Words))
	count := func(group Group, texts func() []string) (listed bool) {
		if len(words) > 0 {
			text := strings.ToLower(strings.Join(texts(), " "))
			if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
				return false
			}
		}
		o.Counts[group]++
		return search.Group == "" || search.Group == group
	}
	o.Workloads = slices.DeleteFunc(o.Workloads, func(w groupedWorkload) bool { return !count(w.Group, w.texts) })
	o.Rollouts = slices.DeleteFunc(o.Rollouts, func(r groupedRollout) bool { return !count(r.Group, r.texts) })
	o.Findings = slices.DeleteFunc(o.Findings, func(f Finding) bool { return !count(GroupFindings, f.texts) })
	// Names break ties, so that rows stay where they are from one answer to the next.
	slices.SortStableFunc(o.Workloads, func(a, b groupedWorkload) int { return cmp.Compare(a.rank(), b.rank()) })
	slices.SortStableFunc(o.Rollouts, func(a, b groupedRollout) int { return cmp.Compare(a.Group.rank(), b.Group.rank()) })
	o.Workloads = o.Workloads[:min(len(o.Workloads), search.Limit)]
	o.Rollouts = o.Rollouts[:min(len(o.Rollouts), search.Limit)]
	o.Findings = o.Findings[:min(len(o.Findings), search.Limit)]
	return o
}

func grouped(list List) ([]groupedWorkload, []groupedRollout) {
	workloads, rollouts := make([]groupedWorkload, len(list.Workloads)), []groupedRollout{}
	byName := map[[2]string]*groupedWorkload{}
	for i := range workloads {
		w := &list.Workloads[i]
		workloads[i].Workload, byName[[2]string{w.Namespace, w.Name}] = w, &workloads[i]
	}
	for _, r := range list.Rollouts {
		if w := byName[[2]string{r.Namespace, r.Workload}]; w != nil {
			w.Rollouts = append(w.Rollouts, r)
		} else {
			rollouts = append(rollouts, groupedRollout{r, r.group()})
		}
	}
	for i := range workloads {
		workloads[i].Group = workloads[i].group()
	}
	return workloads, rollouts
}

func (g Group) rank() int { return slices.Index(groups, g) }

func (w groupedWorkload) group() Group {
	// A protection takes the place of its rollout in the lists, so it must be as urgent.
	if w.IsProtection() && len(w.Rollouts) > 0 && w.Phase != machine.Stalled {
		if group := w.Rollouts[0].group(); group == GroupUnhealthy || w.Phase == machine.Steady || w.Phase == machine.Settling {
			return group
		}
	}
	switch w.ShownPhase() {
	case machine.Stalled:
		return GroupStalled
	case machine.Held, machine.Waiting, machine.Paused, machine.Queued:
		return GroupWaiting
	case machine.Steady, machine.Settling:
		// The counts tell of an outage even where the pods may not be read.
		down := slices.ContainsFunc(w.Slots, func(s Slot) bool { return s.Name == w.Active && s.Desired > 0 && s.Available == 0 })
		if down || slices.ContainsFunc(w.Rollouts, func(r Rollout) bool { return r.group() == GroupUnhealthy }) {
			return GroupUnhealthy
		}
		return GroupSteady
	default:
		return GroupMoving
	}
}

func (r Rollout) group() Group {
	switch r.State {
	case Stuck, Short:
		return GroupUnhealthy
	case RolloutPaused:
		return GroupWaiting
	default:
		return GroupMoving
	}
}

// rank also lifts a steady workload that has something to say above the others.
func (w groupedWorkload) rank() int {
	if w.Group == GroupSteady && w.ShownPhase() == machine.Steady && w.Error == "" && w.Rejected == "" && len(w.Would) == 0 {
		return len(groups)
	}
	return w.Group.rank()
}

// The page searches the same texts while it has no server: see static/search.js.
func (w groupedWorkload) texts() []string {
	texts := []string{w.Namespace + "/" + w.Name, string(w.Phase)}
	if w.Stall != nil {
		texts = append(texts, string(w.Stall.Reason), w.Stall.Cause)
	}
	for _, slot := range w.Slots {
		texts = append(append(texts, slot.Name), slot.Images...)
	}
	for _, r := range w.Rollouts {
		texts = append(texts, r.texts()...)
	}
	return texts
}

func (r Rollout) texts() []string {
	texts := slices.Concat([]string{r.Namespace + "/" + r.Name, r.Kind, string(r.State)}, r.From, r.To)
	for _, p := range r.Problems {
		texts = append(texts, p.Cause)
	}
	return texts
}

func (f *Finding) texts() []string {
	return []string{f.Namespace + "/" + f.Name, f.Namespace + "/" + f.Workload, f.Kind, f.Finding}
}
