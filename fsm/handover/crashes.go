package handover

import (
	"time"

	"github.com/handover-dev/handover/fsm/machine"
)

// steadiness keeps the old slot while new pods crash. Those are available for a moment each time,
// and the refill that follows would end them, and with them all evidence of the crashes.
var steadiness = feature{
	limit: func(f flight, l limits) limits {
		if f.unsteady() {
			l.oldForNow = max(l.oldForNow, f.from.Spec)
		}
		return l
	},
	alarms: func(f flight) []time.Time { return []time.Time{f.crashesForgotten()} },
}

func (f flight) unsteady() bool { return !f.Crashes.Since.IsZero() }

func (f flight) crashesForgotten() time.Time { return f.Crashes.EndedAt.Add(f.obs.Settings.Probation) }

func (p *pass) trackCrashes() {
	f := p.flight()
	applies := !f.Filled && !f.trustsNewSlot()
	if !applies || f.Crashes.Template != f.to.Template {
		f.Crashes = machine.Crashes{}
	}
	switch c := &f.Crashes; {
	case applies && f.to.crashes():
		*c = machine.Crashes{Template: f.to.Template, Since: machine.Since(c.Since, true, p.now)}
	case f.unsteady():
		if c.EndedAt = machine.Since(c.EndedAt, true, p.now); p.passed(f.crashesForgotten()) {
			// Pods that have recovered are progress, which also ends a stall.
			if *c = (machine.Crashes{}); f.to.complete() {
				p.progressed, p.state.LastProgress = true, p.now
			}
		}
	}
}
