package status

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// standing is how far a copy's word can be trusted. The lock of Latest guards it.
type standing struct {
	catchingUp   int
	unreachable  time.Time
	unauthorized bool
	scope        Scope
	standsBack   string
	// last is what the copy knew at lastAt, when it stopped leading.
	last   *List
	lastAt time.Time
}

func (s *standing) describe(list *List) {
	list.CatchingUp, list.UnreachableSince = list.Leader && s.catchingUp > 0, s.unreachable
	list.Unauthorized, list.Watches, list.StandsBack = s.unauthorized, []Scope{s.scope}, s.standsBack
}

func (l *Latest) changeStanding(change func(*standing)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.standing)
	l.bump()
}

// CatchUp marks the status as incomplete, until each caller has called its done.
func (l *Latest) CatchUp() (done func()) {
	l.changeStanding(func(s *standing) { s.catchingUp, s.last = s.catchingUp+1, nil })
	return sync.OnceFunc(func() { l.changeStanding(func(s *standing) { s.catchingUp-- }) })
}

// SetUnreachable shows since when the API server has not answered or has refused the credentials, or with zero that all is well.
func (l *Latest) SetUnreachable(since time.Time, unauthorized bool) {
	l.changeStanding(func(s *standing) { s.unreachable, s.unauthorized = since, unauthorized })
}

// SetScope shows what the copy looks at.
func (l *Latest) SetScope(scope Scope) { l.changeStanding(func(s *standing) { s.scope = scope }) }

// SetStandsBack shows why the copy leaves the work to another install, or with "" that it does not.
func (l *Latest) SetStandsBack(why string) {
	l.changeStanding(func(s *standing) { s.standsBack = why })
}

// Outdated says why the copy's caches cannot be current, or is nil.
func (l *Latest) Outdated() error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	vital := slices.IndexFunc(l.standing.scope.Unreadable, func(u Unreadable) bool { return u.Vital })
	switch {
	case l.standing.unauthorized:
		return errors.New("the cluster does not accept the credentials")
	case !l.standing.unreachable.IsZero():
		return errors.New("the cluster does not answer")
	case vital >= 0:
		return errors.New("no permission to list and watch " + l.standing.scope.Unreadable[vital].Resource)
	}
	return nil
}

// Remember keeps the status for the page, which shows it as old if the term ends for want of the API server.
func (l *Latest) Remember(now time.Time) {
	list := l.List(Filter{})
	l.changeStanding(func(s *standing) { s.last, s.lastAt = &list, now })
}

// lastKnown is the list, filled from memory on a copy that is cut off. The time is zero for a current one.
func (l *Latest) lastKnown() (list List, asOf time.Time) {
	list = l.List(Filter{})
	l.mu.RLock()
	defer l.mu.RUnlock()
	if last := l.standing.last; last != nil && !list.Leader && !list.UnreachableSince.IsZero() {
		list.Workloads, list.Findings, list.Rollouts = slices.Clone(last.Workloads), slices.Clone(last.Findings), slices.Clone(last.Rollouts)
		return list, l.standing.lastAt
	}
	return list, time.Time{}
}

// dated gives an age to findings that no ledger follows: that of the same one before, or none yet.
func dated(findings, before []Finding) []Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		findings[i].Since = time.Now()
		if j := slices.IndexFunc(before, func(old Finding) bool { return CompareFindings(old, f) == 0 }); j >= 0 {
			findings[i].Since = before[j].Since
		}
	}
	return findings
}

func (w *Workload) dateFindings(old *Workload) {
	var before []Finding
	if old != nil {
		before = old.dated
	}
	w.dated = dated(w.Findings, before)
}
