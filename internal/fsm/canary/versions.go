package canary

import (
	"cmp"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/keys"
)

// remembered is how many good versions, rejected ones and endings the record keeps.
const remembered = 5

func lastFew[T record.Revision | record.Ending](all []T) []T {
	return all[max(0, len(all)-remembered):]
}

// trackTemplate begins a release for each new template.
func (p *pass) trackTemplate() {
	r := &p.rec
	switch {
	case !p.guards():
		// Only a rejected template stays held, or it would go out unasked.
		if !r.Release.Back() || r.Template != p.d.Revision.Template || p.resumed || p.d.Levers.MaxSurge == "" || p.cannotTurnBack() {
			r.Release = nil
		}
		return
	case r.Template == p.d.Revision.Template:
		return
	case r.Template == "" && !p.d.Observed && len(p.Sets) == 0:
		// Until its controller has seen it, it has no past to read.
		return
	case r.Template == "":
		if p.readPast(); r.LastGood().Template == p.d.Revision.Template {
			r.Template = p.d.Revision.Template
			return
		}
	}
	before := r.Release
	if before != nil && before.Version == p.d.Revision.Version && !before.Back() && !before.Open {
		// A restart at a gate is the same release, with new pods.
		before.Revision, before.Progress, before.Stall = p.d.Revision, steps.Progress{}, nil
		r.Template = p.d.Revision.Template
		return
	}
	p.overtake()
	p.noteUnseen()
	p.begin(before)
}

// readPast finds the good versions among the ReplicaSets of a Deployment that was not guarded until now.
func (p *pass) readPast() {
	var serving ReplicaSet
	for _, s := range p.Sets {
		if s.Revision.Template != p.d.Revision.Template && s.ready() > serving.ready() {
			serving = s
		}
	}
	if old, _ := p.old(); old == 0 && (p.newest().Available > 0 || p.n == 0) {
		serving = p.newest()
		serving.Revision = p.d.Revision
	}
	if serving.Revision.Template == "" {
		return
	}
	// Nothing says how earlier ones did. The one just before it counts, since `kubectl rollout undo` leads there, unless that was itself undone.
	if at := slices.IndexFunc(p.Sets, func(s ReplicaSet) bool { return s.Number == serving.Number-1 }); at >= 0 && !serving.Reused {
		p.rec.Good = append(p.rec.Good, p.Sets[at].Revision)
	}
	p.rec.Good = lastFew(append(p.rec.Good, serving.Revision))
}

// overtake ends a release whose place another template has taken.
func (p *pass) overtake() {
	r := p.rec.Release
	switch {
	case r == nil, r.Back():
	case r.Open && r.Stall == nil && p.rec.Set.MinReady == p.rec.User.MinReady && p.setOf(r.Template).ready() > p.setOf(p.rec.LastGood().Template).ready():
		// It has most of the pods, and no crash has made us hold it.
		p.complete()
	case r.Template != p.rec.LastGood().Template:
		p.end(record.Reversed)
	}
}

// noteUnseen counts a version as good that came and took most of the pods while no coordinator ran. One that we had held has a longer minReadySeconds.
func (p *pass) noteUnseen() {
	for _, s := range p.Sets {
		isIt := func(other record.Revision) bool { return other.Version == s.Revision.Version }
		known := s.Revision.Template == p.d.Revision.Template || s.Revision.Template == p.rec.Template || slices.ContainsFunc(p.rec.Rejected, isIt)
		if !known && s.MinReady == p.rec.User.MinReady && s.ready() == s.Spec && s.ready() > p.setOf(p.rec.LastGood().Template).ready() {
			p.noteGood(s.Revision)
		}
	}
}

func (p *pass) begin(before *record.Release) {
	now, newest := p.d.Revision, p.newest()
	isIt := func(other record.Revision) bool { return other.Version == now.Version }
	r := &record.Release{Revision: now, Started: p.now, StepsMark: p.Settings.StepsMark}
	if newest.Spec > 0 && !newest.Reused && newest.Created.Before(p.now) {
		r.Started = newest.Created
	}
	// That time is in whole seconds, and the history goes by the order of the releases.
	if ended := len(p.rec.History); ended > 0 {
		if after := p.rec.History[ended-1].Ended.Add(time.Millisecond); after.After(r.Started) && after.Sub(r.Started) <= time.Second {
			r.Started = slices.MinFunc([]time.Time{after, p.now}, time.Time.Compare)
		}
	}
	if last := len(p.Statements) - 1; last >= 0 && p.Statements[last].At.After(p.rec.Obeyed) && p.d.Annotations[keys.Request] == "" && p.rec.Template != "" {
		r.Asked, p.rec.Obeyed = p.Statements[last], p.Statements[last].At
	}
	// A gate protects the version that serves. If that has failed, it would only keep the fix away.
	_, oldReady := p.old()
	broken := oldReady == 0 || before != nil && before.Open && before.Stall != nil && !before.Back()
	// A rollout that was well under way when the annotation came is not pulled back.
	late := p.rec.Template == "" && newest.Available > 0
	r.Returning = slices.ContainsFunc(p.rec.Good, func(good record.Revision) bool { return good.Template == now.Template }) ||
		slices.ContainsFunc(p.rec.Good, isIt) && !isIt(p.rec.LastGood())
	r.Open = broken || late || slices.ContainsFunc(p.rec.Good, isIt)
	p.rec.Template, p.rec.Release = now.Template, r
	if at := slices.IndexFunc(p.rec.Rejected, isIt); at >= 0 && p.rec.Rejected[at].Why != nil && p.good().Name != "" && !r.Returning {
		r.Stall, r.BackSince = p.rec.Rejected[at].Why, p.now
	}
}

func (p *pass) complete() {
	r := p.rec.Release
	if r.Template != p.rec.LastGood().Template {
		p.end(record.Completed)
	}
	p.noteGood(r.Revision)
	p.rec.Release = nil
}

// noteGood makes a version the last good one. A return to an earlier one withdraws those after it.
func (p *pass) noteGood(r record.Revision) {
	good := p.rec.Good
	if at := slices.IndexFunc(good, func(other record.Revision) bool { return other.Version == r.Version }); at >= 0 {
		good = good[:at]
	}
	p.rec.Good = lastFew(append(good, r))
}

func (p *pass) reject(why *record.Stall, outcome record.Outcome) {
	r := p.rec.Release
	r.Stall, r.BackSince, r.Progress = why, p.now, steps.Progress{}
	// A restart that fails says nothing against its version.
	if rejected := r.Revision; r.Version != p.rec.LastGood().Version {
		rejected.Why = why
		p.rec.Rejected = lastFew(append(p.rec.Rejected, rejected))
		p.rec.Good = slices.DeleteFunc(p.rec.Good, func(good record.Revision) bool { return good.Version == r.Version })
	}
	p.end(outcome)
}

func (p *pass) end(outcome record.Outcome) {
	r := p.rec.Release
	e := record.Ending{Outcome: outcome, To: p.d.Name, Started: r.Started, Ended: p.now, OldVersion: p.rec.LastGood().Images, NewVersion: r.Images, Asked: r.Asked}
	if r.Stall != nil {
		e.Cause, e.Detail = cmp.Or(r.Stall.Cause, r.Stall.Reason), r.Stall.Message
	}
	p.rec.History = lastFew(append(p.rec.History, e))
}
