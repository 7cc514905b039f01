package handover

import (
	"strings"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// mustRestore says that nothing names the workload any longer, or that `handover restore` is at work.
func (v *view) mustRestore() bool {
	return v.obs.Released || v.restoring()
}

func (v *view) restoring() bool {
	return v.inFlight() && strings.HasPrefix(v.obs.Hold, record.HoldByRestore)
}

// restore undoes our part of a handover where it stands: it refills the fuller
// healthy slot, aims the autoscaler there and removes our records. It does not
// shrink the other slot, since nobody may be left to watch that.
func (p *pass) restore() {
	if !p.inFlight() {
		p.write(p.leftoverWrites()...)
		p.out.Forget = len(p.out.Actions) == 0
		return
	}
	p.learnRecords()
	plan := p.state.Handover.Plan
	side := p.fullerSlot(plan.From)
	if goesBack(plan) {
		// A tie goes to the version that is known to work.
		side = p.fullerSlot(plan.To)
	}
	stillOurs := p.obs.Marked() || !p.obs.Adopt
	if n := p.allowedOn(side, plan.N); side.Spec < n && stillOurs && !p.operatorTakesOver() {
		p.scale(side, n)
	}
	if p.write(p.giveBack(side.Name)...); p.tooManyReverts() {
		p.dropRepeatedWrites()
	}
	if len(p.out.Actions)+len(p.rejectionWrites()) == 0 {
		if p.obs.Released && p.obs.Request.Text == p.state.Request {
			// We are about to forget that it was obeyed.
			p.clearRequest()
		}
		p.write(p.disown(side.Name)...)
	}
	if !p.obs.Released {
		p.take(p.hold())
	}
	if len(p.out.Actions)+len(p.rejectionWrites()) > 0 {
		return
	}
	p.end(record.Restored, side.Name)
	if p.out.Forget = p.obs.Released; p.obs.Released {
		p.take(machine.Event{Name: machine.RestEvent, Cause: "nothing names the workload any longer"})
	} else {
		p.state.Due = &machine.DueHandover{To: plan.To, Cause: "continued after a restore"}
	}
}

func (v *view) operatorTakesOver() bool { return v.obs.Released && v.obs.Owner != nil }

// fullerSlot is the slot with more pods available; on a tie, or against a rejected release, the preferred one.
// An operator that takes over the scaling keeps the slot that it names.
func (v *view) fullerSlot(preferred string) *slot {
	if v.operatorTakesOver() && v.obs.Named != "" {
		named, _ := v.pair(v.obs.Named)
		return named
	}
	side, other := v.pair(preferred)
	for _, s := range []*slot{side, other} {
		// Where only one of them gets traffic, that one must be full.
		if v.hasAllTraffic(s) || v.serviceOnlyOn(s) != "" {
			return s
		}
	}
	switch {
	case other.Missing, v.isRejected(other.Name) && side.pods.Serving() > 0:
		return side
	case side.Missing, other.pods.Serving() > side.pods.Serving(), side.Spec == 0 && other.Spec > 0 && !v.inFlight():
		return other
	}
	return side
}

// leftoverWrites remove pauses and records that belong to no handover: those of a
// garbled or forged record, or of one that came back from a backup.
func (v *view) leftoverWrites() []machine.Action {
	if !v.obs.Marked() || v.tooManyReverts() {
		return nil
	}
	side := v.state.Active
	if len(v.autoscalers) == 1 {
		if side = v.autoscalers[0].Slot(); v.autoscalers[0].paused() {
			side = v.fullerSlot(side).Name
		}
	}
	actions := v.giveBack(side)
	if len(actions) == 0 {
		actions = v.disown(side)
	}
	// Leftovers that keep coming back, say from a manifest that was exported in
	// mid-handover, are a fight like any other.
	if len(actions) == 1 {
		actions[0].UndoesWriter = machine.UnknownWriter
	}
	return actions
}
