package handover

import (
	"cmp"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// pass is one call of Decide. Its methods change the state, or add to the decision.
type pass struct {
	view
	out machine.Decision
	err error
	// wasValid says that the stored state kept the invariants.
	wasValid bool
}

// newPass brings the stored state up to the slots and the clock as they are now.
func newPass(state machine.State, obs Observation, now time.Time) *pass {
	obs.Settings.ProgressDeadline = max(obs.Settings.ProgressDeadline, machine.ShortestDeadline)
	// The first write may fail, so this has to outlast the first pass.
	if obs.Adopt || state.RecordLost {
		obs.Autoscalers, state.RecordLost = withLostRecords(obs.Autoscalers)
	}
	p := &pass{view: newView(state.At(now), obs, now)}
	p.wasValid = checkInvariants(&p.state) == nil
	p.matchSlots()
	p.seeUsersMaximum()
	p.seeFreezes()
	p.expectLatePods()
	return p
}

// matchSlots forgets what was known of other Deployments than these.
func (p *pass) matchSlots() {
	s := &p.state
	switch names := [2]string{p.slots[0].Name, p.slots[1].Name}; s.Slots {
	case names:
	case swapped(names):
		s.Slots, s.UIDs, s.Images, s.ServedTemplates = names, swapped(s.UIDs), swapped(s.Images), swapped(s.ServedTemplates)
	default:
		p.startAfresh("the workload has other Deployments now")
		s.Slots, s.ServedTemplates = names, [2]string{}
	}
	replaced := 0
	for i, slot := range p.slots {
		if !slot.Missing && slot.UID != s.UIDs[i] {
			s.UIDs[i] = slot.UID
			replaced++
		}
	}
	if replaced == len(s.UIDs) && (s.Handover == nil || p.obs.Adopt) {
		p.startAfresh("both Deployments were made anew")
	}
}

func swapped[T string | []string](pair [2]T) [2]T { return [2]T{pair[1], pair[0]} }

// forgetDirection makes the next pass treat the workload as never seen.
func (p *pass) forgetDirection() {
	s := &p.state
	s.Handover, s.Active, s.Due, s.Ambiguity, s.Rejected = nil, "", nil, "", nil
}

func (p *pass) startAfresh(cause string) {
	p.forgetDirection()
	p.take(machine.Event{Name: machine.RestEvent, Cause: cause})
}

func (p *pass) write(actions ...machine.Action) { p.out.Actions = append(p.out.Actions, actions...) }

func (p *pass) tell(reason, message string) { p.out.Tell(reason, message) }

func (p *pass) warn(reason, message string) { p.out.Warn(reason, message) }

// ended says that this pass has ended the handover. What that put off, a hold or a
// rejected slot, is left to the next pass.
func (p *pass) ended() bool { return p.out.Ended != nil && !p.inFlight() }

func (p *pass) decision() (machine.Decision, error) {
	for i, slot := range p.slots {
		// A deleted slot keeps its images, so that making it anew as it was is no release.
		if !slot.Missing {
			p.state.Images[i] = slot.Images
		}
	}
	p.state.PausedSince = machine.Since(p.state.PausedSince, p.autoscalingIsOff(), p.now)
	if p.inFlight() {
		f := p.flight()
		for _, action := range p.out.Actions {
			if action.Disown {
				// This is saved before the write. From then on the record is either still there to be read, or gone by our own doing.
				f.ForgetUndo(action.Object.UID)
			}
		}
		if p.out.Measure = f.measurement(); f.steps().Soaks() || f.mayRollBackLate() {
			p.out.WatchRestarts = f.Plan.To
		}
	}
	if p.out.State, p.out.Wake = p.state, p.nextAlarm(); p.ended() {
		p.out.Wake = p.now
	}
	if p.wasValid {
		p.err = cmp.Or(p.err, checkInvariants(&p.state))
	}
	return p.out, p.err
}
