package fsm

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Refusal is a rejected release: a slot, with the template that it had when its
// handover was rolled back or aborted. The slot carries it as an annotation.
type Refusal struct {
	Slot     string `json:"slot"`
	Template string `json:"template"`
	// ByImage says that no declaration had asked for the slot.
	ByImage bool `json:"byImage,omitempty"`
}

// HoldByAbort is the text of the hold that an abort leaves on a declared slot.
const HoldByAbort = "aborted"

// Rejection returns the rejection that a slot's annotation states, if it is the slot's own.
func (s Slot) Rejection() *Refusal {
	var r Refusal
	if s.Rejected == "" || json.Unmarshal([]byte(s.Rejected), &r) != nil || r.Slot != s.Name {
		return nil
	}
	return &r
}

func (r *Refusal) textOn(slot Slot) string {
	if r == nil || r.Slot != slot.Name {
		return ""
	}
	text, _ := json.Marshal(r) // plain fields: it cannot fail
	return string(text)
}

func (p *pass) isRejected(name string) bool {
	return p.state.Refused != nil && p.state.Refused.Slot == name
}

func (p *pass) setRejection(r *Refusal) {
	if r != nil || p.state.Refused != nil {
		p.state.Refused, p.state.RejectionWrites = r, 0
	}
}

// reject keeps the slot from getting the replicas again as it is.
func (p *pass) reject(name string) {
	if slot, _ := p.pair(name); p.obs.Named == name || p.obs.Named == "" {
		p.setRejection(&Refusal{Slot: name, Template: slot.Template, ByImage: p.obs.Named == "" && !p.obs.NameUnclear})
	}
}

// adoptRejection lets the cluster win over the store. A rejection that only the
// store knows stays: it may not have been written yet.
func (p *pass) adoptRejection() {
	s := &p.state
	for _, slot := range p.obs.Slots {
		r := slot.Rejection()
		if r == nil || s.Handover != nil && s.Handover.Plan.To == slot.Name || s.Refused != nil && *s.Refused == *r {
			continue
		}
		// The store may know of a later one, whose annotation is still to be written.
		if p.isRejected(slot.Name) && s.Refused.Template == slot.Template && r.Template != slot.Template {
			continue
		}
		// A request that lifted it, and was stopped before the write, counts again.
		s.Refused, s.Request = r, ""
		if s.Wanted != nil && s.Wanted.To == slot.Name {
			s.Wanted = nil
		}
	}
}

// reviewRejection ends a rejection when the declaration or the template has changed.
//
// A template that the slot had before is no new release. It is what `helm rollback`
// writes, a moment before it puts the declaration back.
func (p *pass) reviewRejection() {
	r := p.state.Refused
	if r == nil {
		return
	}
	i := p.index(r.Slot)
	if i < 0 {
		p.setRejection(nil)
		return
	}
	slot, twin := p.pair(r.Slot)
	redeclared := p.obs.Named != "" && (r.ByImage || p.obs.Named != r.Slot)
	serves := p.state.Handover == nil && slot.Spec > 0 && twin.Spec == 0 && slot.proven() > 0
	switch {
	case redeclared, serves:
		p.setRejection(nil)
	case slot.Missing:
	case slot.Template == r.Template:
		p.state.Images[i] = slot.Images
	case slot.Release.Reused, slot.Template == p.state.Served[i]:
		if p.state.Images[i] = slot.Images; p.obs.Named == "" && !p.obs.NameUnclear {
			p.setRejection(nil)
			p.tell("ReleaseWithdrawn", fmt.Sprintf("%s is back at an earlier version, so the replicas stay on %s. To move them: %s",
				slot.Name, twin.Name, p.command("switch", "--to", slot.Name)))
		}
	case slot.Paused || slot.Release.Created.IsZero():
		// Its ReplicaSet will tell. Until then its images count as unchanged.
		p.obs.Slots[i].Images = p.state.Images[i]
	default:
		p.setRejection(nil)
	}
}

// noteServed remembers the template that a slot ran when the replicas left it.
func (p *pass) noteServed(slot Slot) {
	if !slot.Missing && !p.isRejected(slot.Name) {
		p.state.Served[p.index(slot.Name)] = slot.Template
	}
}

// rejectAdopted is for a way back that is known only from its record.
func (p *pass) rejectAdopted(plan Plan) {
	from, _ := p.pair(plan.From)
	if (plan.Outcome == RolledBack || plan.Outcome == Aborted) && (p.obs.Named != "" || slices.Equal(from.Images, plan.FromImages)) {
		p.reject(plan.From)
	}
}

func (p *pass) rejectionStall() Stall {
	slot, twin := p.pair(p.state.Refused.Slot)
	if !slot.Missing && slot.Template != p.state.Refused.Template {
		return Stall{Reason: RolledBackReason,
			Message: slot.Name + " is named as active, but its release was rolled back and it has no newer one",
			Next:    fmt.Sprintf("name %s as active, or move the replicas to %s as it is now with `%s`", twin.Name, slot.Name, p.command("continue"))}
	}
	return Stall{Reason: RolledBackReason,
		Message: slot.Name + " is named as active, but its handover was rolled back",
		Next:    fmt.Sprintf("fix its template, name %s as active, or try again with `%s`", twin.Name, p.command("continue"))}
}

// rejectionWrites bring the slots' annotations in line with the state. A writer that
// keeps undoing them is left to have its way.
func (p *pass) rejectionWrites() []Action {
	var actions []Action
	for _, slot := range p.obs.Slots {
		if text := p.state.Refused.textOn(slot); !slot.Missing && slot.Rejected != text && p.state.RejectionWrites <= fightAnswers && !p.obs.Released {
			actions = append(actions, Action{Object: slot.Object, Annotate: &Annotate{Key: AnnotationRejected, Value: text}})
		}
	}
	return actions
}

// liftAbortsHold removes the hold that an abort left, once another slot is declared.
func (p *pass) liftAbortsHold() {
	s := &p.state
	if p.obs.Hold == HoldByAbort && p.obs.Named != "" && p.obs.Named == s.Active && s.Refused == nil && s.Wanted == nil && !p.exhausted() {
		p.do(Action{Object: p.obs.HoldOn, Annotate: &Annotate{Key: AnnotationHold}})
	}
}
