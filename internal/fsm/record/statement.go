package record

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

// mostStatements is how many the cluster keeps.
const mostStatements = 12

// Statement is what the caller of a command said of itself. Nothing checks it: the audit log is the proof.
// The JSON names are a stored format.
type Statement struct {
	At time.Time `json:"at"`
	// Verb is the command, such as release. It is approve for a continue at a step.
	Verb   string `json:"verb"`
	By     string `json:"by"`
	Reason string `json:"reason,omitempty"`
	// To is the twin of an init, or the Deployment that a move or an undo ends on.
	To string `json:"to,omitempty"`
}

const (
	// VerbRollback is that of a statement whose handover is a way back.
	VerbRollback = "rollback"
	// VerbMove is that of one whose handover is between two Deployments that were no workload before.
	VerbMove = "move"
	// VerbRelease is that of `handover release`.
	VerbRelease = "release"
	// VerbInit is that of `handover init`.
	VerbInit = "init"
	// VerbUndo is that of its way back.
	VerbUndo = "init --undo"
)

func (s Statement) String() string {
	text := s.Verb + " by " + s.By
	if s.Reason != "" {
		text += fmt.Sprintf(" (%s)", s.Reason)
	}
	return text
}

// ReadStatements merges the texts of several objects' annotations, oldest first. What does not parse is left out.
func ReadStatements(texts ...string) []Statement {
	var all []Statement
	for _, text := range texts {
		var some []Statement
		if text != "" && json.Unmarshal([]byte(text), &some) == nil {
			all = append(all, some...)
		}
	}
	slices.SortStableFunc(all, func(a, b Statement) int { return a.At.Compare(b.At) })
	all = slices.CompactFunc(all, func(a, b Statement) bool { return a.At.Equal(b.At) })
	all = all[max(0, len(all)-mostStatements):]
	for i, s := range all {
		all[i].Verb, all[i].By, all[i].Reason, all[i].To = plaintext.Clip(s.Verb), plaintext.Clip(s.By), plaintext.Clip(s.Reason), plaintext.Clip(s.To)
	}
	return all
}

// HoldByRestore begins the text of the hold that `handover restore` leaves. A running copy that sees it restores too, so the two cannot work against each other.
const HoldByRestore = "restored"
