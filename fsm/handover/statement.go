package handover

import (
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/fsm/record"
)

// statementNews is how long a statement is worth an Event, should the store be lost.
const statementNews = 10 * time.Minute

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
		if s.At.After(p.state.Stated) && p.now.Sub(s.At).Abs() < statementNews {
			p.state.Stated = s.At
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
