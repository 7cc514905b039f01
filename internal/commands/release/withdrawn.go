package release

import (
	"encoding/json"
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

// mostWithdrawn is more than the history has versions.
const mostWithdrawn = 10

// withdrawals are what rollbacks have done, by fingerprints. A command writes only to the idle slot,
// so each slot may have a copy, and the later one counts. The JSON names are a stored format.
type withdrawals struct {
	Serial int `json:"serial"`
	// Left are the templates that a rollback has left, and that have not been left in good standing since.
	Left []string `json:"left,omitempty"`
	// Restored is the template that this write has put on its slot, if it was a rollback.
	Restored string `json:"restored,omitempty"`
}

func (s Slots) withdrawals() (latest withdrawals) {
	for _, d := range []kube.WholeDeployment{s.From, s.To} {
		var w withdrawals
		if json.Unmarshal([]byte(d.Annotations[keys.Withdrawn]), &w) == nil && w.Serial > latest.Serial {
			latest = w
		}
	}
	return latest
}

func (w withdrawals) restored(d kube.WholeDeployment) bool {
	return w.Restored == Fingerprint(d.Template())
}

// Withdraws says that the last command was a rollback from the template of From to that of To.
func (s Slots) Withdraws() bool {
	w := s.withdrawals()
	return w.restored(s.To) && slices.Contains(w.Left, Fingerprint(s.From.Template()))
}

// Departure is how a template is left.
type Departure int

// A rollback returns only to a template that was left InGoodStanding.
const (
	InGoodStanding Departure = iota
	ByRollback
	AfterFailure
)

// Leaving returns the annotation for To that says how the template of From is left for the next.
func (s Slots) Leaving(next kube.Template, how Departure) machine.Annotate {
	before, same := s.withdrawals(), s.fingerprints(s.From.Template())
	if before.Serial == 0 && how == InGoodStanding {
		return machine.Annotate{Key: keys.Withdrawn}
	}
	w := withdrawals{Serial: before.Serial + 1, Left: slices.DeleteFunc(before.Left, func(left string) bool { return slices.Contains(same, left) })}
	if how != InGoodStanding {
		w.Left = append(w.Left, Fingerprint(s.From.Template()))
	}
	if how == ByRollback {
		w.Restored = Fingerprint(next)
	}
	w.Left = w.Left[max(0, len(w.Left)-mostWithdrawn):]
	text, _ := json.Marshal(w) // plain fields: it cannot fail
	return machine.Annotate{Key: keys.Withdrawn, Value: string(text)}
}
