package fsm

import (
	"slices"
	"strings"
	"time"
)

// Decision is the result of one pass.
type Decision struct {
	State       State
	Transitions []Transition
	// Actions are in order of preference, and each is safe by itself.
	Actions []Action
	Notes   []Note
	// Check asks the caller to run a step's query, unless it is under way, and
	// to pass the result in later observations.
	Check *Check
	// Ended is set in the pass that ends a handover.
	Ended *Ending
	// Wake is when to decide again even if nothing changes; zero is never.
	Wake time.Time
	// Forget says that the workload is released and bears no mark of ours.
	Forget bool
}

// AddsPods says that an action makes room for more pods. Surge then rests on
// every pod being known, even one that came and went unseen by a cache.
func (d Decision) AddsPods() bool {
	return slices.ContainsFunc(d.Actions, func(a Action) bool {
		return a.Scale != nil && a.Scale.To > a.Scale.From || a.Aim != nil && a.Aim.Max != 0
	})
}

// Note is news for the workload's users, fit for a Kubernetes Event.
type Note struct {
	Reason, Message string
	Warning         bool
}

// Decide works out the next step of one workload.
//
// The caller stores Decision.State first. It then tries the actions in order
// until the cluster accepts one, reports that to [State.Did], looks again and
// decides again. An observation that leads to a write must be read from the
// API server, the HPAs before the slots, and not from a cache. Only the counts
// of pods may be cached, unless [Slot.LacksPods] or [Decision.AddsPods].
// For a slot that is [State.Cut], it must read [Slot.Lagging] and then the pods.
//
// An error is a bug in this package; the caller must then write nothing.
func Decide(state State, obs Observation, now time.Time) (Decision, error) {
	p := &pass{state: state.clone(), obs: obs, now: now}
	p.prepare()
	p.decide()
	p.state.Images = [2][]string{p.imagesOf(0), p.imagesOf(1)}
	p.timePause()
	p.out.State = p.state
	return p.out, p.err
}

// Follow is what a standby keeps of a workload: enough to notice a release
// that lands while nobody leads.
func Follow(state State, obs Observation, now time.Time) State {
	if h := state.Handover; h != nil {
		// After kill -9 a copy stands by until its own old Lease expires. Its
		// store has the timers, and is kept while the cluster agrees with it.
		decision, err := Decide(state, obs, now)
		if next := decision.State.Handover; err == nil && next != nil && (next.Plan.Started.Equal(h.Plan.Started) || !h.Recorded && !obs.Marked()) {
			return state
		}
		state = State{}
	}
	if obs.Marked() {
		return State{}
	}
	decision, err := Decide(state, obs, now)
	if err != nil || len(decision.Actions) > 0 || decision.State.Handover != nil {
		return state
	}
	return decision.State
}

// pass is one call of Decide.
type pass struct {
	state State
	obs   Observation
	now   time.Time
	out   Decision
	err   error
}

func (p *pass) prepare() {
	s := &p.state
	if s.Phase == "" {
		s.Phase, s.Since = Steady, p.now
	}
	// A timer from a clock that ran ahead must not put a deadline off.
	for _, timer := range s.timers() {
		if timer.After(p.now) {
			*timer = p.now
		}
	}
	switch names := [2]string{p.obs.Slots[0].Name, p.obs.Slots[1].Name}; s.Slots {
	case names:
	case [2]string{names[1], names[0]}:
		s.Slots, s.UIDs, s.Images = names, [2]string{s.UIDs[1], s.UIDs[0]}, [2][]string{s.Images[1], s.Images[0]}
		s.Served = [2]string{s.Served[1], s.Served[0]}
	default:
		p.forgetSlots("the workload has other Deployments now")
		s.Slots, s.Served = names, [2]string{}
	}
	replaced := 0
	for i, slot := range p.obs.Slots {
		if !slot.Missing && slot.UID != s.UIDs[i] {
			s.UIDs[i] = slot.UID
			replaced++
		}
	}
	if replaced == len(s.UIDs) && (s.Handover == nil || p.obs.Adopt) {
		p.forgetSlots("both Deployments were made anew")
	}
	p.obs.Settings.ProgressDeadline = max(p.obs.Settings.ProgressDeadline, shortestDeadline)
	p.expireFight()
	p.seeUsersMaximum()
	p.expectLatePods()
}

func (p *pass) decide() {
	if stall := p.foreignRecord(); stall != nil {
		p.forgetSlots("")
		if p.out.Forget = p.obs.Released; !p.out.Forget {
			p.stallAtRest(*stall)
		}
		return
	}
	p.recover()
	p.reviewRejection()
	// These go first: a rejection has to be in the cluster before its record is gone.
	defer func() { p.out.Actions = append(p.rejectionWrites(), p.out.Actions...) }()
	switch {
	case p.obs.Released, p.state.Handover != nil && strings.HasPrefix(p.obs.Hold, HoldByRestore):
		p.restore()
		return
	case p.state.Handover != nil:
		p.steer()
	default:
		p.rest()
	}
	if p.state.Handover != nil {
		p.fly()
	}
	p.nudgeOwner()
}

// forgetSlots makes the next look a first sight. With a cause it also leaves
// the phase; without one the caller does.
func (p *pass) forgetSlots(cause string) {
	s := &p.state
	s.Handover, s.Active, s.Wanted, s.Doubt, s.Refused = nil, "", nil, "", nil
	if cause != "" {
		p.toRest(cause)
	}
}

func (p *pass) toRest(cause string) {
	p.state.Stall = nil
	switch p.state.Phase {
	case Steady:
	case Settling:
		p.fire(evSettled, cause)
	default:
		p.fire(evRest, cause)
	}
}

func (p *pass) fire(ev event, cause string) {
	to, err := next(p.state.Phase, ev)
	if err != nil {
		p.err = err
		return
	}
	t := Transition{At: p.now, From: p.state.Phase, To: to, Cause: cause}
	if h := p.state.Handover; h != nil {
		t.N = h.Plan.N
	}
	for i, slot := range p.obs.Slots {
		t.Counts[i] = Count{Slot: slot.Name, Desired: slot.Spec, Available: slot.Available}
	}
	p.out.Transitions = append(p.out.Transitions, t)
	p.state.Phase, p.state.Since = to, p.now
}

func (p *pass) do(a Action) { p.out.Actions = append(p.out.Actions, a) }

// command is one of Handover's own, for this workload, as a user can paste it.
func (p *pass) command(verb string, flags ...string) string {
	return strings.Join(append([]string{"handover", verb, p.obs.Workload}, flags...), " ") + p.inNamespace()
}

func (p *pass) inNamespace() string {
	if p.obs.Namespace == "" {
		return ""
	}
	return " -n " + p.obs.Namespace
}

func (p *pass) tell(reason, message string) {
	p.out.Notes = append(p.out.Notes, Note{Reason: reason, Message: message})
}

func (p *pass) warn(reason, message string) {
	p.out.Notes = append(p.out.Notes, Note{Reason: reason, Message: message, Warning: true})
}

// passed reports whether a moment has come, and asks to be woken if not.
func (p *pass) passed(moment time.Time) bool {
	if !moment.After(p.now) {
		return true
	}
	if p.out.Wake.IsZero() || moment.Before(p.out.Wake) {
		p.out.Wake = moment
	}
	return false
}

func (p *pass) index(name string) int {
	return slices.IndexFunc(p.obs.Slots[:], func(s Slot) bool { return name != "" && s.Name == name })
}

// pair returns the named slot and its twin.
func (p *pass) pair(name string) (named, twin Slot) {
	if p.obs.Slots[1].Name == name {
		return p.obs.Slots[1], p.obs.Slots[0]
	}
	return p.obs.Slots[0], p.obs.Slots[1]
}

// imagesOf keeps a deleted slot's images, so that making it anew as it was is
// no release.
func (p *pass) imagesOf(i int) []string {
	if p.obs.Slots[i].Missing {
		return p.state.Images[i]
	}
	return p.obs.Slots[i].Images
}

func (p *pass) operatorScales() bool { return p.obs.Owner != nil && p.obs.Owner.Scales }

// timePause keeps PausedSince. An HPA on an empty slot counts as not live
// whenever it is our job to move it.
func (p *pass) timePause() {
	paused, live := false, false
	for _, a := range p.obs.Autoscalers {
		slot, _ := p.pair(a.slot())
		paused = paused || a.paused()
		live = live || !a.paused() && slot.Spec > 0
	}
	stranded := len(p.obs.Autoscalers) > 0 && p.state.Phase != Steady && p.obs.Slots[0].Spec+p.obs.Slots[1].Spec > 0
	switch {
	case live || !paused && !stranded:
		p.state.PausedSince = time.Time{}
	case p.state.PausedSince.IsZero():
		p.state.PausedSince = p.now
	}
}
