package handover

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// Verb is what a one-time request asks for.
type Verb string

// The verbs of the request annotation.
const (
	Switch   Verb = "switch"
	Abort    Verb = "abort"
	Continue Verb = "continue"
)

// The words that may follow the slot of a switch.
const (
	// NoSettle asks for a handover that ends as soon as the old slot is empty.
	NoSettle = "no-settle"
	// AfterRestore says that the fuller slot was refilled, so that the two counts are not to be added.
	AfterRestore = "after-restore"
)

// Request is a request annotation: a verb, the slot for a switch, and then any
// word that makes it differ from earlier requests.
type Request struct {
	On   machine.Object
	Text string
}

func (r Request) parse() (verb Verb, slot string) {
	words := append(strings.Fields(r.Text), "", "")
	return Verb(words[0]), words[1]
}

// has says that a switch has one of the words that may follow its slot.
func (r Request) has(word string) bool {
	words := strings.Fields(r.Text)
	return len(words) > 2 && slices.Contains(words[2:], word)
}

// time is zero unless the last word is one, as it is from a command.
func (r Request) time() time.Time {
	at, _ := time.Parse(time.RFC3339Nano, r.Text[strings.LastIndex(r.Text, " ")+1:])
	return at
}

// RequestsOn is the object on which holds and requests are left.
func (o Observation) RequestsOn() machine.Object {
	if o.Owner != nil && o.Owner.Strips && len(o.Autoscalers) > 0 {
		return o.Autoscalers[0].Object
	}
	if o.Slots[0].Missing {
		return o.Slots[1].Object
	}
	return o.Slots[0].Object
}

// takeRequest returns the request if it has not been acted on yet, and notes that it now is.
func (p *pass) takeRequest() (verb Verb, slot string) {
	if p.obs.Request.Text == p.state.Request {
		return "", ""
	}
	if p.state.Request = p.obs.Request.Text; p.state.Request == "" {
		return "", ""
	}
	verb, slot = p.obs.Request.parse()
	if objection := p.objectionTo(verb, slot); objection != "" {
		p.warn("RequestRefused", keys.Request+" is ignored: "+objection)
		return "", ""
	}
	return verb, slot
}

func (v *view) objectionTo(verb Verb, slot string) string {
	switch {
	case verb != Switch && verb != Abort && verb != Continue:
		return "it must begin with switch, abort or continue"
	case verb == Switch && v.obs.Named != "":
		return keys.Active + " or an operator names the active Deployment; change it there"
	case verb == Switch && !v.hasSlot(slot):
		return "it names no Deployment of this workload"
	case verb == Abort && v.operatorScales():
		return "the operator would scale the new Deployment up again; undo the change on " + v.obs.Owner.Name
	}
	return ""
}

func (p *pass) obeyAtRest() {
	s := &p.state
	switch verb, slot := p.takeRequest(); verb {
	case Switch:
		s.Due, s.Ambiguity = &machine.DueHandover{To: slot, Cause: p.requested("a switch to " + slot)}, ""
		if p.isRejected(slot) {
			p.setRejection(nil)
		}
	case Continue:
		rejected := s.Rejected
		s.ForgetReverts()
		if p.setRejection(nil); p.obs.Named != "" {
			p.followNamedSlot()
		} else if rejected != nil {
			s.Due = &machine.DueHandover{To: rejected.Slot, Cause: "asked to try " + rejected.Slot + " again"}
		}
	case Abort:
		p.abortAtRest(slot)
	}
}

// abortAtRest calls off a handover that is due. The request names its slot if a restore has left it halfway.
func (p *pass) abortAtRest(slot string) {
	s, halfway := &p.state, p.hasSlot(slot)
	if !halfway && s.Due == nil {
		return
	}
	if !halfway {
		slot = s.Due.To
	}
	switch wanted, twin := p.pair(slot); {
	case halfway, s.Active == "" && wanted.Spec > 0 && twin.Spec > 0:
		p.reject(wanted)
		s.Due, s.Ambiguity = &machine.DueHandover{To: twin.Name, Cause: p.requested("an abort"), Back: true}, ""
	case s.Active != slot && (s.Active != "" || twin.Spec > 0):
		p.reject(wanted)
		s.Active, s.Due = twin.Name, nil
	}
}

// Abort is the request that undoes the handover at hand, in place of this one.
func (r Request) Abort() string {
	if _, slot := r.parse(); r.has(AfterRestore) {
		return strings.Join([]string{string(Abort), slot, AfterRestore}, " ")
	}
	return string(Abort)
}

func (p *pass) continueInFlight() {
	switch f := p.flight(); {
	case p.state.Phase == machine.Waiting && f.Gate != nil:
		f.Gate.Approved = true
	case p.state.Phase == machine.Stalled:
		p.state.ForgetReverts()
		f.Retries = 0
		p.take(f.try("asked to continue"))
	}
}

// clearRequest must wait until the request's effect is in the cluster, or a
// lost store would lose the request.
func (p *pass) clearRequest() {
	if p.obs.Request.Text != "" {
		p.write(machine.SetAnnotation(p.obs.Request.On, keys.Request, ""))
	}
}

// statementEventAge is how long a statement is worth an Event, should the store be lost.
const statementEventAge = 10 * time.Minute

// requester is the statement that came with the request at hand, if any. The two share their time.
func (v *view) requester() (record.Statement, bool) {
	at := v.obs.Request.time()
	i := slices.IndexFunc(v.obs.Statements, func(s record.Statement) bool { return s.At.Equal(at) })
	if i < 0 {
		return record.Statement{}, false
	}
	return v.obs.Statements[i], true
}

// requested words the cause of a transition, with who asked.
func (v *view) requested(what string) string {
	if s, signed := v.requester(); signed {
		return fmt.Sprintf("%s was requested: %s", what, s)
	}
	return what + " was requested"
}

func (p *pass) announceStatements() {
	for _, s := range p.obs.Statements {
		if s.At.After(p.state.LastAnnounced) && p.now.Sub(s.At).Abs() < statementEventAge {
			p.state.LastAnnounced = s.At
			p.tell("Requested", s.String())
		}
	}
}

// LastToDirect returns the last statement of a command that said where the replicas belong, or made the workload.
func LastToDirect(statements []record.Statement) (record.Statement, bool) {
	for _, s := range slices.Backward(statements) {
		if slices.Contains([]string{record.VerbRelease, record.VerbRollback, record.VerbMove, record.VerbInit, record.VerbUndo, string(Switch), string(Abort)}, s.Verb) {
			return s, true
		}
	}
	return record.Statement{}, false
}
