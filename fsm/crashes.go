package fsm

import "time"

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

// Crashes are those of the new slot's pods before it is filled.
type Crashes struct {
	// Template is the one that crashed, and Since when it first did.
	Template string    `json:"template"`
	Since    time.Time `json:"since"`
	// EndedAt is since when no pod has crashed.
	EndedAt time.Time `json:"endedAt,omitzero"`
}

func (f flight) unsteady() bool { return !f.Crashes.Since.IsZero() }

func (f flight) crashesForgotten() time.Time { return f.Crashes.EndedAt.Add(f.obs.Settings.Probation) }

func (p *pass) trackCrashes() {
	f := p.flight()
	applies := !f.Filled && !f.trustsNewSlot()
	if !applies || f.Crashes.Template != f.to.Template {
		f.Crashes = Crashes{}
	}
	switch c := &f.Crashes; {
	case applies && f.to.crashes():
		*c = Crashes{Template: f.to.Template, Since: since(c.Since, true, p.now)}
	case f.unsteady():
		if c.EndedAt = since(c.EndedAt, true, p.now); p.passed(f.crashesForgotten()) {
			// Pods that have recovered are progress, which also ends a stall.
			if *c = (Crashes{}); f.to.complete() {
				p.progressed, p.state.LastProgress = true, p.now
			}
		}
	}
}
