package status

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Latest holds the latest word on each workload. Reading it waits for no worker
// and no API server.
type Latest struct {
	coordinator string

	mu        sync.RWMutex
	leader    bool
	revision  uint64
	changed   chan struct{}
	workloads map[[2]string]*Workload
	// findings are those of the guards, by namespace.
	findings map[string][]Finding
	// rollouts are by namespace too.
	rollouts map[string][]Rollout
	// ruleFindings and storeError are about this copy, so they outlast a term.
	ruleFindings []Finding
	storeError   string
	standing     standing
}

// NewLatest returns an empty status.
func NewLatest(coordinator string) *Latest {
	return &Latest{coordinator: coordinator, revision: 1, changed: make(chan struct{}), workloads: map[[2]string]*Workload{}, findings: map[string][]Finding{}, rollouts: map[string][]Rollout{}}
}

func (l *Latest) bump() {
	l.revision++
	close(l.changed)
	l.changed = make(chan struct{})
}

// SetLeader empties the status when leadership changes, so that two copies never
// both speak for a workload.
func (l *Latest) SetLeader(leader bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leader = leader
	clear(l.workloads)
	clear(l.findings)
	clear(l.rollouts)
	l.bump()
}

// Leader says whether this copy leads.
func (l *Latest) Leader() bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.leader
}

// Put shows a workload, and returns what was shown before or nil.
func (l *Latest) Put(w Workload) *Workload {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := [2]string{w.Namespace, w.Name}
	old := l.workloads[key]
	w.dateFindings(old)
	// Readers of the API range over it, so it must not be null.
	if w.Slots == nil {
		w.Slots = []Slot{}
	}
	if l.leader && !reflect.DeepEqual(old, &w) {
		l.workloads[key] = &w
		l.bump()
	}
	return old
}

// Workload returns what is shown of one, or nil. It must not be changed.
func (l *Latest) Workload(namespace, name string) *Workload {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.workloads[[2]string{namespace, name}]
}

// PutFindings replaces what the guards say of a namespace.
func (l *Latest) PutFindings(namespace string, findings []Finding) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.leader || slices.Equal(l.findings[namespace], findings) {
		return
	}
	if l.findings[namespace] = findings; len(findings) == 0 {
		delete(l.findings, namespace)
	}
	l.bump()
}

// PutRollouts replaces the rollouts of a namespace.
func (l *Latest) PutRollouts(namespace string, rollouts []Rollout) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if old := l.rollouts[namespace]; !l.leader || len(old)+len(rollouts) == 0 || reflect.DeepEqual(old, rollouts) {
		return
	}
	if l.rollouts[namespace] = rollouts; len(rollouts) == 0 {
		delete(l.rollouts, namespace)
	}
	l.bump()
}

// PutRuleFindings replaces what is wrong with the config's rules.
func (l *Latest) PutRuleFindings(findings []Finding) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if findings = dated(findings, l.ruleFindings); !slices.Equal(l.ruleFindings, findings) {
		l.ruleFindings = findings
		l.bump()
	}
}

// SetStoreError shows why saves fail, or with nil that they work. It says whether they failed before.
func (l *Latest) SetStoreError(err error) (failed bool) {
	var text string
	if err != nil {
		text = plaintext.Clip(err.Error())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	failed = l.storeError != ""
	if l.storeError != text {
		l.storeError = text
		l.bump()
	}
	return failed
}

// Remove takes a workload off the status.
func (l *Latest) Remove(namespace, name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if key := [2]string{namespace, name}; l.workloads[key] != nil {
		delete(l.workloads, key)
		l.bump()
	}
}

// Await returns when the revision is no longer the given one, or ctx ends.
func (l *Latest) Await(ctx context.Context, revision uint64) {
	l.mu.RLock()
	current, changed := l.revision, l.changed
	l.mu.RUnlock()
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

// List returns what matches, in order, with one row for a pair and its protections.
func (l *Latest) List(filter Filter) List {
	list := l.Unfolded(filter)
	list.FoldProtections()
	return list
}

// Unfolded has a row for each protection too.
func (l *Latest) Unfolded(filter Filter) List {
	l.mu.RLock()
	list := List{Coordinator: l.coordinator, Leader: l.leader, Revision: l.revision, Workloads: []Workload{}, Findings: []Finding{}}
	if filter == (Filter{}) {
		// Growing it would take five times its size, which sets the peak of a large fleet.
		list.Workloads = make([]Workload, 0, len(l.workloads))
	}
	for _, w := range l.workloads {
		if filter.Matches(w.Namespace, w.Name) || w.Pair != "" && filter.Matches(w.Namespace, w.Pair) {
			list.Workloads = append(list.Workloads, *w)
			list.Findings = append(list.Findings, w.dated...)
		}
	}
	for _, findings := range l.findings {
		for _, f := range findings {
			if filter.Matches(f.Namespace, f.Workload) {
				list.Findings = append(list.Findings, f)
			}
		}
	}
	var protections Protections
	if len(l.rollouts) > 0 {
		protections = ProtectionsOf(list.Workloads)
	}
	for _, rollouts := range l.rollouts {
		for _, r := range rollouts {
			if r = protections.Claim(r); filter.Matches(r.Namespace, cmp.Or(r.Workload, r.Name)) {
				list.Rollouts = append(list.Rollouts, r)
			}
		}
	}
	for _, f := range l.ruleFindings {
		// A rule with no namespace is one of every namespace.
		if l.leader && filter.Matches(cmp.Or(f.Namespace, filter.Namespace), f.Workload) {
			list.Findings = append(list.Findings, f)
		}
	}
	l.standing.describe(&list)
	if l.storeError != "" {
		list.StoreErrors = []string{l.coordinator + ": " + l.storeError}
	}
	l.mu.RUnlock()
	list.Sort()
	return list
}

// Sort orders a list by namespace and name.
func (l *List) Sort() {
	slices.SortFunc(l.Workloads, func(a, b Workload) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	slices.SortFunc(l.Findings, CompareFindings)
	slices.SortFunc(l.Rollouts, CompareRollouts)
}

// CompareFindings orders findings by the labels of their metric.
func CompareFindings(a, b Finding) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Finding, b.Finding))
}
