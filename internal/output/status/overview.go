package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/fsm"
)

// Group is a set of phases that ask the same of a reader, or the findings.
type Group string

// The groups.
const (
	GroupStalled  Group = "stalled"
	GroupWaiting  Group = "waiting"
	GroupMoving   Group = "moving"
	GroupSteady   Group = "steady"
	GroupFindings Group = "findings"
)

// groups has the most urgent first.
var groups = []Group{GroupStalled, GroupWaiting, GroupMoving, GroupSteady, GroupFindings}

// Known says whether g is one of the groups.
func (g Group) Known() bool { return slices.Contains(groups, g) }

// Search picks what an overview lists.
type Search struct {
	// Words must all occur, in any case.
	Words string
	// Group is empty for all.
	Group Group
	// Limit bounds the workloads, and the findings.
	Limit int
}

// Overview is the answer of /api/v1/overview: the most urgent part of a List.
// Its size does not grow with the number of workloads.
type Overview struct {
	List
	// Now lets a reader with another clock work out ages.
	Now time.Time `json:"now"`
	// Counts are of all that matches the words, listed or not.
	Counts map[Group]int `json:"counts"`
}

// Overview counts what matches, and lists the most urgent of it.
func (l *Latest) Overview(search Search, now time.Time) Overview {
	o := Overview{List: l.List(Filter{}), Now: now, Counts: map[Group]int{}}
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
	o.Workloads = slices.DeleteFunc(o.Workloads, func(w Workload) bool { return !count(w.group(), w.texts) })
	o.Findings = slices.DeleteFunc(o.Findings, func(f Finding) bool { return !count(GroupFindings, f.texts) })
	// Names break ties, so that rows stay where they are from one answer to the next.
	slices.SortStableFunc(o.Workloads, func(a, b Workload) int { return cmp.Compare(a.rank(), b.rank()) })
	o.Workloads = o.Workloads[:min(len(o.Workloads), search.Limit)]
	o.Findings = o.Findings[:min(len(o.Findings), search.Limit)]
	return o
}

func (w *Workload) group() Group {
	switch w.Phase {
	case fsm.Stalled:
		return GroupStalled
	case fsm.Held, fsm.Waiting:
		return GroupWaiting
	case fsm.Steady:
		return GroupSteady
	default:
		return GroupMoving
	}
}

// rank also lifts a steady workload that has something to say above the others.
func (w *Workload) rank() int {
	group := w.group()
	if group == GroupSteady && w.Error == "" && len(w.Would) == 0 {
		return len(groups)
	}
	return slices.Index(groups, group)
}

func (w *Workload) texts() []string {
	texts := []string{w.Namespace + "/" + w.Name, string(w.Phase)}
	if w.Stall != nil {
		texts = append(texts, string(w.Stall.Reason))
	}
	for _, slot := range w.Slots {
		texts = append(append(texts, slot.Name), slot.Images...)
	}
	return texts
}

func (f *Finding) texts() []string {
	return []string{f.Namespace + "/" + f.Name, f.Namespace + "/" + f.Workload, f.Kind, f.Finding}
}
