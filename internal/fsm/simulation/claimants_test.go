package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/protection"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/driver"
)

// The claimants beside the handover: a protection and a pause by hand, which share a machine, and a declaration.

// holder is that machine on one HPA, in the coordinator or in a command.
type holder struct {
	*world
	hpa              *hpa
	command, restore bool

	state    machine.State
	decision machine.Decision
	writer   driver.Writer
	begun    bool
	wrote    bool
}

func (h *holder) run() {
	// A write that fails is tried again in the next turn.
	_ = (&driver.Driver[protection.Observation]{Cluster: h, Machine: h, Writer: &h.writer}).Run(context.Background())
}

func (h *holder) Read(context.Context, bool) (protection.Observation, bool, error) {
	a := h.readHPA(h.hpa)
	obs := protection.Observation{Name: "web", Autoscaler: &a, Settings: h.settings, Adopt: !h.begun, Restore: h.restore}
	if !h.command {
		obs.Coordinator, obs.Protect = "handover", h.Protect
	}
	if d := h.slot(a.Slot()); d != nil && !d.missing {
		s := h.readSlot(d)
		obs.Target = protection.Target{
			Kind: "deployment", Name: d.name, UID: s.UID, Template: s.Template, Observed: s.Observed,
			Replacing: s.Replicas > s.Updated, Spec: s.Spec, Updated: s.Updated, Old: s.Replicas - s.Updated, Ready: s.Available,
		}
	}
	return obs, false, nil
}

func (h *holder) Decide(obs protection.Observation) (plan driver.Plan, err error) {
	if h.decision, err = protection.Decide(h.state, obs, h.now); err != nil {
		h.fail("the machine", err.Error())
	}
	return driver.Plan{Actions: h.decision.Actions}, err
}

func (h *holder) Save() { h.state, h.begun = h.decision.State, true }

func (h *holder) Learn(attempt driver.Attempt) { h.state = attempt.After(h.state, h.now) }

func (h *holder) Apply(_ context.Context, a machine.Action) (driver.Answer, error) {
	if !h.command && h.copy.refuse != nil && h.copy.refuse(a) {
		return driver.Denied, errForbidden
	}
	h.writeAs("holder", a)
	if h.wrote = true; !h.restore {
		h.claimsAreKept(a)
	}
	if h.reverter != nil {
		h.reverter()
	}
	return driver.Accepted, nil
}

func (w *world) writeAs(who string, a machine.Action) {
	w.apply(a)
	w.log(who, a.String())
	w.oracle.writes++
}

// runClaimants gives each its turn, and reports whether one has written.
func (w *world) runClaimants() (wrote bool) {
	for i, h := range w.hpas {
		wrote = w.declare(h) || wrote
		m := &w.copy.holders[i]
		if !w.Protect && h.pause == "" && !w.heldByOthers(h) && m.state.Protection == nil {
			*m = holder{}
			continue
		}
		m.world, m.hpa, m.wrote = w, h, false
		m.run()
		wrote = wrote || m.wrote
	}
	return wrote
}

// nextWake is the first moment that any machine has asked for, or zero.
func (w *world) nextWake() time.Time {
	wakes := slices.DeleteFunc([]time.Time{w.copy.wake, w.copy.holders[0].decision.Wake, w.copy.holders[1].decision.Wake}, time.Time.IsZero)
	if len(wakes) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(wakes, time.Time.Compare)
}

func (w *world) declare(h *hpa) bool {
	if w.declaredMin == 0 || w.reverter != nil {
		return false
	}
	a := w.readHPA(h)
	aim, possible := a.Amend(autoscaler.ByDeclaration, autoscaler.Claim{By: autoscaler.ByDeclaration, Min: new(min(w.declaredMin, h.max))})
	if !possible || !a.ChangedBy(aim) && (aim.Record == "" || a.AsRecorded().Min == min(w.declaredMin, h.max)) {
		return false
	}
	action, ours := machine.Action{Object: a.Object, Patch: &aim}, h.ours
	w.writeAs("config", action)
	h.ours, h.wanted.min = ours, min(w.declaredMin, h.max)
	w.claimsAreKept(action)
	return true
}

// pauseByHand is `handover pause`.
func (w *world) pauseByHand(arg int) {
	h := w.someHPA(arg)
	if h == nil || w.ScaledObjects {
		return
	}
	text, _ := json.Marshal(record.Pause{Until: w.now.Add(time.Duration(1+arg*arg) * 20 * time.Second), Only: []string{"", "up", "down"}[arg%3]}) // plain fields
	h.pause, h.version, w.oracle.pausedByHand = string(text), w.next(), true
	// A command has no store to make up for a record that was taken away.
	if !h.edited {
		(&holder{world: w, hpa: h, command: true}).run()
	}
}

func (w *world) resumeByHand(arg int) {
	if h := w.someHPA(arg); h != nil && h.pause != "" {
		h.pause, h.version = "", w.next()
	}
}

// pausedByHand says which directions a user wants stopped now.
func (w *world) pausedByHand(h *hpa) autoscaler.Directions {
	var pause record.Pause
	if h.pause == "" || json.Unmarshal([]byte(h.pause), &pause) != nil || !pause.Until.After(w.now) || pause.Until.After(w.now.Add(record.LongestPause)) {
		return autoscaler.Directions{}
	}
	return autoscaler.Directions{Up: pause.Only != "down", Down: pause.Only != "up"}
}

// claimsAreKept holds for each write to an HPA that nobody else has touched: it leaves one record,
// it blames nobody, and it keeps what a pause by hand has disabled.
func (w *world) claimsAreKept(a machine.Action) {
	if a.Patch == nil {
		return
	}
	h := w.written(a)
	if h.edited {
		return
	}
	if h.record != "" && h.freeze != "" {
		w.fail("Autoscaling comes back", h.name+" has two records")
	}
	if a.UndoesWriter != "" && w.oracle.rivalScales == 0 {
		w.fail("No fights", fmt.Sprintf("%s blames %s for a write of our own", a, a.UndoesWriter))
	}
	enables := func(policy *string) bool { return policy != nil && *policy != disabled }
	if paused := w.pausedByHand(h); paused.Up && enables(a.Patch.ScaleUp) || paused.Down && enables(a.Patch.ScaleDown) {
		w.fail("a pause by hand holds", a.String()+" ends it")
	}
}

// pausesHold holds whenever nothing is left to do at this moment.
func (w *world) pausesHold() {
	for _, h := range w.hpas {
		paused := w.pausedByHand(h)
		if live := paused.Up && h.scaleUp != disabled || paused.Down && h.scaleDown != disabled; live && !h.edited && w.copy.refuse == nil {
			w.fail("a pause by hand holds", h.name+" is live")
		}
	}
}

// heldByOthers says that an HPA may be frozen for another claimant than the handover.
func (w *world) heldByOthers(h *hpa) bool {
	return h.freeze != "" || w.pausedByHand(h).Any() || w.readHPA(h).HeldBesideHandover()
}
