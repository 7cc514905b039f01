package releasing

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/keys"
)

// mostWithdrawn is more than the history has versions.
const mostWithdrawn = 10

// withdrawn lists the fingerprints of the twin's templates that a rollback to this slot has left.
func withdrawn(d *appsv1.Deployment) []string { return strings.Fields(d.Annotations[keys.Withdrawn]) }

// Withdraws says that a rollback to To has left the template of From.
func (s Slots) Withdraws() bool {
	return slices.Contains(withdrawn(s.To), Fingerprint(&s.From.Spec.Template))
}

// Leaving returns the annotation for To that says how the template of From is left: by a rollback, or in good standing.
func (s Slots) Leaving(byRollback bool) fsm.Annotate {
	left := Fingerprint(&s.From.Spec.Template)
	all := slices.DeleteFunc(withdrawn(s.To), func(fingerprint string) bool { return fingerprint == left })
	if byRollback {
		all = append(all, left)
	}
	return fsm.Annotate{Key: keys.Withdrawn, Value: strings.Join(all[max(0, len(all)-mostWithdrawn):], " ")}
}
