package status

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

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
	// Open are NAMESPACE/NAME of workloads and rollouts that are listed beyond the limit too.
	Open []string
}

// Overview is the answer of /api/v1/overview: the most urgent part of a List.
// Its size does not grow with the number of workloads.
type Overview struct {
	List
	// Workloads and Rollouts take the place of the list's. The rollout of a slot, or of a protected object, is under its workload.
	Workloads []groupedWorkload   `json:"workloads"`
	Rollouts  []groupedRollout    `json:"rollouts"`
	Findings  []searchableFinding `json:"findings"`
	// Gone are those of the search's Open that do not exist.
	Gone []string `json:"gone,omitempty"`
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
	// Text is what a search finds it by. The page searches that itself while it has no server.
	Text string `json:"text"`
}

type groupedRollout struct {
	Rollout
	Group Group  `json:"group"`
	Text  string `json:"text"`
}

type searchableFinding struct {
	Finding
	Text string `json:"text"`
}

// Overview counts what matches, and lists the most urgent of it.
func (l *Latest) Overview(search Search, now time.Time) Overview {
	list, asOf := l.lastKnown()
	o := Overview{List: list, Now: now, AsOf: asOf, Counts: map[Group]int{}, Managed: len(list.Workloads)}
	o.Workloads, o.Rollouts = grouped(list)
	for _, group := range groups {
		o.Counts[group] = 0
	}
	open, present := sets.New(search.Open...), sets.New[string]()
	isOpen := func(namespace, name string) bool { return len(open) > 0 && open.Has(namespace+"/"+name) }
	words := wordsOf(search.Words)
	count := func(group Group, namespace, name string, text func() string) (listed bool) {
		if isOpen(namespace, name) {
			present.Insert(namespace + "/" + name)
		}
		if len(words) > 0 && !matches(text(), words) {
			return false
		}
		o.Counts[group]++
		return search.Group == "" || search.Group == group
	}
	o.Workloads = slices.DeleteFunc(o.Workloads, func(w groupedWorkload) bool { return !count(w.Group, w.Namespace, w.Name, w.text) })
	o.Rollouts = slices.DeleteFunc(o.Rollouts, func(r groupedRollout) bool { return !count(r.Group, r.Namespace, r.Name, r.text) })
	o.Findings, o.Gone = []searchableFinding{}, sets.List(open.Difference(present))
	for _, f := range list.Findings {
		if count(GroupFindings, "", "", f.text) && len(o.Findings) < search.Limit {
			o.Findings = append(o.Findings, searchableFinding{f, f.text()})
		}
	}
	// Names break ties, so that rows stay where they are from one answer to the next.
	slices.SortStableFunc(o.Workloads, func(a, b groupedWorkload) int { return cmp.Compare(a.rank(), b.rank()) })
	slices.SortStableFunc(o.Rollouts, func(a, b groupedRollout) int { return cmp.Compare(a.Group.rank(), b.Group.rank()) })
	o.Workloads = firstAnd(o.Workloads, search.Limit, func(w groupedWorkload) bool { return isOpen(w.Namespace, w.Name) })
	o.Rollouts = firstAnd(o.Rollouts, search.Limit, func(r groupedRollout) bool { return isOpen(r.Namespace, r.Name) })
	for i, w := range o.Workloads {
		o.Workloads[i].Text = w.text()
	}
	for i, r := range o.Rollouts {
		o.Rollouts[i].Text = r.text()
	}
	return o
}

// firstAnd keeps the first of a list, and those of the rest that are wanted.
func firstAnd[T groupedWorkload | groupedRollout](all []T, limit int, wanted func(T) bool) []T {
	limit = min(limit, len(all))
	return append(all[:limit], slices.DeleteFunc(all[limit:], func(item T) bool { return !wanted(item) })...)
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
			rollouts = append(rollouts, groupedRollout{Rollout: r, Group: r.group()})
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
