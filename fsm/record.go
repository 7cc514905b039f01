package fsm

import "github.com/handover-dev/handover/fsm/internal/undo"

type (
	// Record is the undo record in the cluster: a [Plan], and on an autoscaler an
	// [Undo]. It lets a copy with no store finish or undo the handover.
	Record = undo.Record
	// Plan says how many replicas move (N), From which slot To which, and since when.
	Plan = undo.Plan
	// Undo has an autoscaler's fields as its user wrote them, and what is in their place.
	Undo = undo.Undo
	// Outcome is how a handover ends.
	Outcome = undo.Outcome
)

// The outcomes. Their names appear in metrics.
const (
	Completed          = undo.Completed
	Reversed           = undo.Reversed
	RolledBack         = undo.RolledBack
	Aborted            = undo.Aborted
	Restored   Outcome = "restored"
)

// ErrNewerRecord marks a record that a later release wrote.
var ErrNewerRecord = undo.ErrNewer

// ParseRecord reads a record. Anyone who may edit the object can have written
// it, so the caller must still check that its slots are the workload's.
func ParseRecord(text string) (Record, error) { return undo.Parse(text) }

// SlotOf returns the Deployment behind an autoscaler's target, and whether the target is a [PausedTarget].
func SlotOf(target string) (slot string, paused bool) { return undo.SlotOf(target) }

// PausedTarget stands for a pause that is no freeze: that of a ScaledObject, or of an HPA that is aimed at
// this name, which does not exist. The token is new for each pause.
func PausedTarget(slot, token string) string { return undo.PausedTarget(slot, token) }

// goesBack says that the replicas are returning to where they came from.
func goesBack(plan Plan) bool { return plan.Outcome != Completed }
