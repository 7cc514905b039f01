package handover

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// Rejection returns the rejection that a slot's annotation states, if it is the slot's own.
func (s Slot) Rejection() *record.Rejection {
	var r record.Rejection
	if s.Rejected == "" || json.Unmarshal([]byte(s.Rejected), &r) != nil || r.Slot != s.Name {
		return nil
	}
	return &r
}

func rejectionText(r *record.Rejection, slot *slot) string {
	if r == nil || r.Slot != slot.Name {
		return ""
	}
	text, _ := json.Marshal(r) // plain fields: it cannot fail
	return string(text)
}

func (v *view) isRejected(name string) bool {
	return v.state.Rejected != nil && v.state.Rejected.Slot == name
}

func (p *pass) setRejection(r *record.Rejection) {
	if r != nil || p.state.Rejected != nil {
		p.state.Rejected, p.state.RejectionWrites = r, 0
	}
}

// reject keeps the slot from getting the replicas again as it is.
func (p *pass) reject(slot *slot) {
	if p.obs.Named == slot.Name || p.obs.Named == "" {
		p.setRejection(&record.Rejection{Slot: slot.Name, Template: slot.Template, ByImage: p.obs.Named == "" && !p.obs.NameUnclear})
	}
}

// adoptRejection lets the cluster win over the store. A rejection that only the
// store knows stays: it may not have been written yet.
func (p *pass) adoptRejection() {
	s := &p.state
	for _, slot := range p.slots {
		r := slot.Rejection()
		switch {
		case r == nil, p.inFlight() && s.Handover.Plan.To == slot.Name, s.Rejected != nil && *s.Rejected == *r:
			continue
		case p.isRejected(slot.Name) && s.Rejected.Template == slot.Template && r.Template != slot.Template:
			// The store knows of a later one, whose annotation is still to be written.
			continue
		}
		// A request that lifted it, and was stopped before the write, counts again.
		s.Rejected, s.Request = r, ""
		if s.Due != nil && s.Due.To == slot.Name {
			s.Due = nil
		}
	}
}

// reviewRejection ends a rejection when the declaration or the template has changed.
//
// A template that the slot had before is no new release. It is what `helm rollback`
// writes, a moment before it puts the declaration back.
func (p *pass) reviewRejection() {
	r := p.state.Rejected
	if r == nil {
		return
	}
	if !p.hasSlot(r.Slot) {
		p.setRejection(nil)
		return
	}
	slot, twin := p.pair(r.Slot)
	i := slot.index
	redeclared := p.obs.Named != "" && (r.ByImage || p.obs.Named != r.Slot)
	serves := !p.inFlight() && twin.Spec == 0 && slot.pods.UpdatedAvailable() > 0
	switch {
	case redeclared, serves:
		p.setRejection(nil)
	case slot.Missing:
	case slot.Template == r.Template:
		p.state.Images[i] = slot.Images
	case slot.Release.Reused, slot.Template == p.state.ServedTemplates[i]:
		if p.state.Images[i] = slot.Images; p.obs.Named == "" && !p.obs.NameUnclear {
			p.setRejection(nil)
			p.tell("ReleaseWithdrawn", fmt.Sprintf("%s is back at an earlier version, so the replicas stay on %s. To move them, run %s",
				slot.Name, twin.Name, p.command("switch", "--to", slot.Name)))
		}
	case slot.Paused || slot.Release.Created.IsZero():
		// Its ReplicaSet will tell. Until then its images count as unchanged.
		slot.Images = p.state.Images[i]
	default:
		p.setRejection(nil)
	}
}

// noteServed remembers the template that a slot ran when the replicas left it.
func (p *pass) noteServed(slot *slot) {
	if !slot.Missing && !p.isRejected(slot.Name) {
		p.state.ServedTemplates[slot.index] = slot.Template
	}
}

// rejectAdopted is for a way back that is known only from its record.
func (p *pass) rejectAdopted(plan record.Plan) {
	from, _ := p.pair(plan.From)
	if rejected := plan.Outcome == record.RolledBack || plan.Outcome == record.Aborted; rejected && (p.obs.Named != "" || slices.Equal(from.Images, plan.FromImages)) {
		p.reject(from)
	}
}

func (v *view) rejectionStall() machine.Stall {
	slot, twin := v.pair(v.state.Rejected.Slot)
	if !slot.Missing && slot.Template != v.state.Rejected.Template {
		return machine.Stall{Reason: machine.RolledBackReason,
			Message: slot.Name + " is named as active, but its release was rolled back and it has no newer one",
			Next:    fmt.Sprintf("name %s as active again, since it serves. Only to move the replicas to %s as it is now, run %s", twin.Name, slot.Name, v.command("continue"))}
	}
	return machine.Stall{Reason: machine.RolledBackReason,
		Message: slot.Name + " is named as active, but its handover was rolled back",
		Next:    fmt.Sprintf("%s serves until you give %s a fixed pod template. Only to try the same one again, run %s", twin.Name, slot.Name, v.command("continue"))}
}

// rejectionWrites bring the slots' annotations in line with the state. A writer that
// keeps undoing them is left to have its way.
func (v *view) rejectionWrites() []machine.Action {
	if v.obs.Released || v.state.RejectionWrites > machine.MostReverts {
		return nil
	}
	var actions []machine.Action
	for _, slot := range v.slots {
		if text := rejectionText(v.state.Rejected, slot); !slot.Missing && slot.Rejected != text {
			actions = append(actions, machine.SetAnnotation(slot.Object, keys.Rejected, text))
		}
	}
	return actions
}
