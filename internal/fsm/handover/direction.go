package handover

import (
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// chooseDirection works out where the replicas belong: by the declaration or the
// owner, else by the images, and by what a user has requested.
func (p *pass) chooseDirection() {
	switch {
	case p.inFlight():
		p.redirect()
		return
	case p.hasOneSlot():
		p.state.Active = p.slots[0].Name
		return
	case p.obs.Named != "":
		p.followNamedSlot()
	default:
		p.followNewImage()
	}
	p.obeyAtRest()
	if s := &p.state; s.Due != nil && !p.takesHandover(*s.Due) {
		s.Active, s.Due, s.AwaitsReplicaSets = s.Due.To, nil, false
	}
}

// takesHandover says that something has to move for a handover that is due.
func (v *view) takesHandover(due machine.DueHandover) bool {
	to, from := v.pair(due.To)
	return from.Spec > 0 || to.Missing || v.loneAutoscalerOff(to) != nil || v.hasAllTraffic(from)
}

// named is the declared or owner-named slot, unless it was rejected as it is.
func (v *view) named() string {
	if v.isRejected(v.obs.Named) {
		return ""
	}
	return v.obs.Named
}

func (v *view) namedCause() string {
	if v.obs.Owner != nil {
		return fmt.Sprintf("%s names %s as active", v.obs.Owner.Name, v.obs.Named)
	}
	return v.obs.Named + " is declared active"
}

// followNamedSlot acts when the name changes. Replicas that someone gives the idle slot
// later are theirs, unless the active slot is left with none or the operator waits for them to go.
func (p *pass) followNamedSlot() {
	s, name := &p.state, p.named()
	s.Ambiguity = ""
	if s.Due != nil && s.Due.To != name && (name != "" || !s.Due.Back) {
		s.Due = nil
	}
	named, other := p.pair(p.obs.Named)
	operatorWaits := p.obs.Owner != nil && p.obs.Owner.Rolling
	switch {
	case name == "":
		s.Active = other.Name
	case s.Active != name, other.Spec > 0 && (named.Spec == 0 || operatorWaits):
		s.Due = &machine.DueHandover{To: name, Cause: p.namedCause()}
	}
}

// redirect turns a handover in flight around when the active slot changes.
func (p *pass) redirect() {
	f := p.flight()
	verb, slot := p.takeRequest()
	gained := p.gained(f.from)
	release := without(gained, f.to.Images)
	// Once the old slot is empty, going back is only worth it if the new one
	// lacks something that the old one ran.
	worthGoingBack := f.from.Spec > 0 || len(without(f.from.Images, f.to.Images)) > 0
	switch {
	case verb == Abort && !goesBack(f.Plan):
		p.reject(f.to)
		p.turn(record.Aborted, p.requested("an abort"))
	case verb == Switch && slot == f.from.Name:
		p.turn(f.outcomeOfTurn(), p.requested("a switch to "+slot))
	case p.obs.Named != "", p.obs.NameUnclear:
		if p.named() == f.from.Name {
			p.turn(f.outcomeOfTurn(), p.namedCause())
		}
	case len(release) > 0:
		p.turn(record.Completed, releaseOf(f.from, release))
	case len(gained) > 0 && !goesBack(f.Plan) && worthGoingBack:
		p.turn(record.Reversed, releaseOf(f.from, gained)+" too, so it was one edit to both Deployments")
	}
	if noSettle := p.obs.Request.has(NoSettle); verb == Switch && f.Plan.NoSettle != noSettle {
		f.Plan.NoSettle = noSettle
		f.Plan.Revision++
	}
	if verb == Continue {
		p.continueInFlight()
	}
}

// outcomeOfTurn is a way back, unless it leads to another version than we left.
func (f flight) outcomeOfTurn() record.Outcome {
	served := f.state.ServedTemplates[f.from.index]
	// A change of config alone is a release too, and must not pass the steps as a way back.
	rewritten := f.allMoved() && served != "" && f.from.Template != served
	if goesBack(f.Plan) || rewritten || len(without(f.from.Images, f.Plan.FromImages)) > 0 {
		return record.Completed
	}
	return record.Reversed
}

// turn swaps the slots. N stays, so that reversals never compound it.
func (p *pass) turn(outcome record.Outcome, cause string) {
	f := p.flight()
	from, to := f.to, f.from
	f.Plan.Fallback, f.Plan.NoSettle = "", false
	if f.allMoved() {
		// The count has been the autoscaler's since.
		f.Plan.N = p.withinMaximum(from.Spec)
		f.NoteCount(from.Name, from.Spec)
		f.NoteCount(to.Name, to.Spec)
	}
	if f.allMoved() && outcome != record.RolledBack {
		// The release has not failed, so this is the next handover.
		p.reportEnd(f.Plan.Outcome, from.Name)
		f.Plan.Started, f.ClockJump = p.startTime(), 0
		f.Plan.Cause, f.Plan.Detail = "", ""
		p.noteServed(from)
		if f.FailingSince.IsZero() {
			f.Plan.Fallback = p.fallbackFrom(from)
		}
	}
	if p.isRejected(to.Name) {
		p.setRejection(nil)
	}
	f.Plan.From, f.Plan.To, f.Plan.FromImages, f.Plan.Outcome = from.Name, to.Name, from.Images, outcome
	if asker, asked := p.requester(); outcome != record.RolledBack || asked {
		f.Plan.Asked = asker.At
	}
	if outcome != record.RolledBack {
		p.noteAsked()
	}
	f.Plan.Revision++
	f.MovedAt, f.Summarized = time.Time{}, false
	f.Plan.Step, f.Plan.Ungated = 0, false
	f.Best, f.Retries, f.Switched, f.Crashes = machine.BestCounts{}, 0, false, machine.Crashes{}
	f.FullAt, f.SoakBegan, f.WasShort, f.BeganEmpty = time.Time{}, time.Time{}, false, from.Spec == 0
	p.state.Due = nil
	p.take(p.flight().try(cause))
	p.tell("HandoverTurned", fmt.Sprintf("Moving %d replicas from %s to %s instead: %s%s", f.Plan.N, from.Name, to.Name, cause, p.drift()))
}

// goesBack says that the replicas are returning to where they came from.
func goesBack(plan record.Plan) bool { return plan.Outcome != record.Completed }
