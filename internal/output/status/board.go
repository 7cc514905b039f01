package status

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
)

// Board holds the latest word on each workload. Reading it waits for no worker
// and no API server.
type Board struct {
	coordinator string

	mu        sync.RWMutex
	leader    bool
	revision  uint64
	changed   chan struct{}
	workloads map[[2]string]*Workload
	// findings are those of the guards, by namespace.
	findings map[string][]Finding
	// ruleFindings and storeError are about this copy, so they outlast a term.
	ruleFindings []Finding
	storeError   string
}

// NewBoard returns an empty board.
func NewBoard(coordinator string) *Board {
	return &Board{coordinator: coordinator, revision: 1, changed: make(chan struct{}), workloads: map[[2]string]*Workload{}, findings: map[string][]Finding{}}
}

func (b *Board) bump() {
	b.revision++
	close(b.changed)
	b.changed = make(chan struct{})
}

// SetLeader empties the board when leadership changes, so that two copies never
// both speak for a workload.
func (b *Board) SetLeader(leader bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.leader = leader
	clear(b.workloads)
	clear(b.findings)
	b.bump()
}

// Leader says whether this copy leads.
func (b *Board) Leader() bool {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.leader
}

// Put shows a workload, and returns what was shown before or nil.
func (b *Board) Put(w Workload) *Workload {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := [2]string{w.Namespace, w.Name}
	old := b.workloads[key]
	if b.leader && !reflect.DeepEqual(old, &w) {
		b.workloads[key] = &w
		b.bump()
	}
	return old
}

// PutFindings replaces what the guards say of a namespace.
func (b *Board) PutFindings(namespace string, findings []Finding) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.leader || slices.Equal(b.findings[namespace], findings) {
		return
	}
	if b.findings[namespace] = findings; len(findings) == 0 {
		delete(b.findings, namespace)
	}
	b.bump()
}

// PutRuleFindings replaces what is wrong with the config's rules.
func (b *Board) PutRuleFindings(findings []Finding) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Equal(b.ruleFindings, findings) {
		b.ruleFindings = findings
		b.bump()
	}
}

// SetStoreError shows why saves fail, or with nil that they work. It says whether they failed before.
func (b *Board) SetStoreError(err error) (failed bool) {
	var text string
	if err != nil {
		text = Clip(err.Error())
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	failed = b.storeError != ""
	if b.storeError != text {
		b.storeError = text
		b.bump()
	}
	return failed
}

// Remove takes a workload off the board.
func (b *Board) Remove(namespace, name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if key := [2]string{namespace, name}; b.workloads[key] != nil {
		delete(b.workloads, key)
		b.bump()
	}
}

// Await returns when the revision is no longer the given one, or ctx ends.
func (b *Board) Await(ctx context.Context, revision uint64) {
	b.mu.RLock()
	current, changed := b.revision, b.changed
	b.mu.RUnlock()
	if current == revision {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Filter narrows a list. An empty field matches all.
type Filter struct{ Namespace, Name string }

// Matches says whether a workload passes the filter.
func (f Filter) Matches(namespace, name string) bool {
	return (f.Namespace == "" || f.Namespace == namespace) && (f.Name == "" || f.Name == name)
}

// List returns what matches, in order.
func (b *Board) List(filter Filter) List {
	b.mu.RLock()
	list := List{Coordinator: b.coordinator, Leader: b.leader, Revision: b.revision, Workloads: []Workload{}, Findings: []Finding{}}
	for _, w := range b.workloads {
		if filter.Matches(w.Namespace, w.Name) {
			list.Workloads = append(list.Workloads, *w)
			list.Findings = append(list.Findings, w.Findings...)
		}
	}
	for _, findings := range b.findings {
		for _, f := range findings {
			if filter.Matches(f.Namespace, f.Workload) {
				list.Findings = append(list.Findings, f)
			}
		}
	}
	for _, f := range b.ruleFindings {
		// A rule with no namespace is one of every namespace.
		if b.leader && filter.Matches(cmp.Or(f.Namespace, filter.Namespace), f.Workload) {
			list.Findings = append(list.Findings, f)
		}
	}
	if b.storeError != "" {
		list.StoreErrors = []string{b.coordinator + ": " + b.storeError}
	}
	b.mu.RUnlock()
	list.Sort()
	return list
}

// Sort orders a list by namespace and name.
func (l *List) Sort() {
	slices.SortFunc(l.Workloads, func(a, b Workload) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	slices.SortFunc(l.Findings, CompareFindings)
}

// CompareFindings orders findings by the labels of their metric.
func CompareFindings(a, b Finding) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Finding, b.Finding))
}
