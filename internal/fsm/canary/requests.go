package canary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// The verbs of a request. Continue and Abort are followed by the [Subject] that their caller saw.
const (
	Hold     = "hold"
	Continue = "continue"
	Abort    = "abort"
)

// Subject names the release and the step that a record is at, so that no approval opens the gate of another.
func Subject(r record.Rollout) string {
	if r.Release == nil {
		return r.Template
	}
	return fmt.Sprint(r.Template, "/", r.Release.Step)
}

// obeyRequest acts once on what a command has left, which is a verb, a subject and a time.
func (p *pass) obeyRequest() {
	words := strings.Fields(p.d.Annotations[keys.Request])
	if len(words) != 3 || !p.guards() {
		return
	}
	at, err := time.Parse(time.RFC3339Nano, words[2])
	if err != nil || !at.After(p.rec.Obeyed) {
		return
	}
	p.rec.Obeyed = at
	asked := record.Statement{Verb: words[0], By: "someone"}
	if i := slices.IndexFunc(p.Statements, func(s record.Statement) bool { return s.At.Equal(at) }); i >= 0 {
		asked = p.Statements[i]
	}
	switch r := p.rec.Release; {
	case words[0] == Hold:
		p.rec.Hold = cmp.Or(asked.Reason, "true")
	case words[0] == Continue && p.rec.Hold != "":
		p.rec.Hold = ""
	case words[0] == Continue && words[1] == Subject(p.rec):
		p.goOn(asked)
	case words[0] == Abort && r != nil && !r.Back() && strings.HasPrefix(words[1], r.Template) && p.good().Name != "":
		r.Asked, p.rec.Hold = asked, ""
		p.reject(cmp.Or(r.Stall, &record.Stall{Reason: string(machine.RolledBackReason), Message: plaintext.Clip(asked.String())}), record.Aborted)
	}
}

// goOn approves a step, or tries again what has stalled or was rejected.
func (p *pass) goOn(asked record.Statement) {
	r, gaveUp := p.rec.Release, GivenUp(p.rec.Reverts) != ""
	switch p.rec.Reverts = (record.Reverts{}); {
	case r == nil, gaveUp:
	case r.Back():
		p.rec.Rejected = slices.DeleteFunc(p.rec.Rejected, func(rejected record.Revision) bool { return rejected.Version == r.Version })
		p.begin(nil)
		p.rec.Release.Asked = asked
		if p.newest().Spec == 0 {
			p.rec.Release.Started = p.now
		}
	case r.Stall != nil:
		r.Stall, r.Progress, p.state.LastProgress = nil, steps.Progress{}, p.now
	case r.Gate != nil:
		r.Gate.Approved = true
	}
}
