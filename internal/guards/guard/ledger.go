package guard

import (
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

const (
	maxTries = 3
	// triesKept is how long a fault has to stay away before its tries are forgotten.
	triesKept = time.Hour
	// shortestGap spaces tries when there is no patience.
	shortestGap = time.Second
)

// Ledger tracks one namespace's faults through time. It makes findings of those
// that last, and bounds their repairs. The zero value is ready for use.
type Ledger struct {
	open    map[faultKey]*openFault
	efforts map[faultKey]*efforts
}

// faultKey has no UID, so that an object that is made again and again is one case.
type faultKey struct {
	id
	finding, step string
}

func (f Fault) key() faultKey { return faultKey{idOf(f.Subject.Ref), f.Finding.Finding, f.Step} }

func (f Fault) repairKey() faultKey {
	return faultKey{id: idOf(f.Subject.Ref), finding: f.Finding.Finding}
}

type openFault struct {
	since          time.Time
	told, proposed bool
}

type efforts struct {
	tries, refusals int
	refusal         string
	// repeats counts how often in a row the write was the same one, last.
	repeats int
	last    string
	// written is the object as our last write found it. A cache that still shows it lags.
	written   kube.Meta
	notBefore time.Time
	seen      time.Time
	stopped   bool
}

// Review is what is to be done about a namespace now.
type Review struct {
	Findings []status.Finding
	// New are the findings that were not there before.
	New []Fault
	// Due have a repair to be made. The caller reports each to Wrote or Refused,
	// unless it met a conflict or no answer.
	Due []Fault
	// Proposed is Due in a dry run, with each repair only once.
	Proposed []Fault
	// Stopped are the repairs that have just been given up, with the reason as their message.
	Stopped []Fault
	// Wake is when to look again if nothing changes, or zero.
	Wake time.Time
}

// Review takes all the faults that there are now.
func (l *Ledger) Review(faults []Fault, now time.Time, patience time.Duration, dryRun bool) Review {
	var r Review
	open := make(map[faultKey]*openFault, len(faults))
	for _, f := range faults {
		if open[f.key()] != nil {
			continue
		}
		o := l.open[f.key()]
		if o == nil {
			o = &openFault{since: now}
		}
		open[f.key()], f.Since = o, o.since
		l.touch(f, now)
		if due := o.since.Add(f.Needs(patience)); !f.Proven && !o.told && now.Before(due) {
			r.Wake = earliest(r.Wake, due)
			continue
		}
		if f.Repair != nil && dryRun {
			f.Message += "; without --dry-run Handover would " + f.Repair.Does
			if !o.proposed {
				o.proposed, r.Proposed = true, append(r.Proposed, f)
			}
		} else if f.Repair != nil {
			f = l.schedule(&r, f, now)
		}
		if f.Step == "" {
			r.Findings = append(r.Findings, f.Finding)
			if !o.told {
				o.told, r.New = true, append(r.New, f)
			}
		}
	}
	l.open = open
	for key, e := range l.efforts {
		if end := e.seen.Add(triesKept); now.Before(end) {
			r.Wake = earliest(r.Wake, end)
		} else {
			delete(l.efforts, key)
		}
	}
	slices.SortFunc(r.Findings, status.CompareFindings)
	return r
}

// touch keeps a repair's count alive. Turning a stopped repair off is how a person asks for new tries.
func (l *Ledger) touch(f Fault, now time.Time) {
	if e := l.efforts[f.repairKey()]; e != nil && e.stopped && f.Repair == nil && f.Step == "" && !f.Repairing {
		delete(l.efforts, f.repairKey())
	} else if e != nil {
		e.seen = now
	}
}

// schedule returns the fault as it is to be shown.
func (l *Ledger) schedule(r *Review, f Fault, now time.Time) Fault {
	e := l.efforts[f.repairKey()]
	var why string
	switch {
	case e == nil:
	case e.written == f.Repair.Meta:
		return f
	case e.refusals >= maxTries:
		why = "it was refused: " + e.refusal
	case e.tries >= maxTries && f.Repair.Effort == Try, e.repeats >= maxTries && e.last == f.Repair.Does:
		why = "it was undone each time"
	case now.Before(e.notBefore) && (f.Repair.Effort == Try || e.refusals > 0):
		r.Wake = earliest(r.Wake, e.notBefore)
		return f
	}
	if why == "" {
		r.Due = append(r.Due, f)
		return f
	}
	stopped := f
	stopped.Message = fmt.Sprintf("Handover has stopped after %d tries to %s, since %s", maxTries, f.Repair.Does, why)
	stopped.Cure = "remove the cause; to have it try again, set the annotation " + keys.Repair + " to false and then back, or restart Handover"
	if !e.stopped {
		e.stopped, r.Stopped = true, append(r.Stopped, stopped)
	}
	f.Message += ". " + stopped.Message
	return f
}

func (l *Ledger) effortsOf(f Fault, now time.Time, patience time.Duration) *efforts {
	if l.efforts == nil {
		l.efforts = map[faultKey]*efforts{}
	}
	e := l.efforts[f.repairKey()]
	if e == nil {
		e = &efforts{}
		l.efforts[f.repairKey()] = e
	}
	e.seen, e.notBefore = now, now.Add(max(patience, shortestGap))
	return e
}

// Wrote records that a repair was made.
func (l *Ledger) Wrote(f Fault, now time.Time, patience time.Duration) {
	e := l.effortsOf(f, now, patience)
	e.written, e.refusals = f.Repair.Meta, 0
	if e.last != f.Repair.Does {
		e.last, e.repeats = f.Repair.Does, 0
	}
	e.repeats++
	switch f.Repair.Effort {
	case Try:
		e.tries++
	case Adjust:
		e.tries, e.stopped = 0, false
	case Tidy:
	}
}

// Refused records that the API server would not take a repair, and returns when to look again.
func (l *Ledger) Refused(f Fault, cause error, now time.Time, patience time.Duration) time.Time {
	e := l.effortsOf(f, now, patience)
	e.refusals, e.refusal = e.refusals+1, plaintext.Clip(cause.Error())
	return e.notBefore
}

// Idle says that the ledger has nothing to remember.
func (l *Ledger) Idle() bool { return len(l.open) == 0 && len(l.efforts) == 0 }
