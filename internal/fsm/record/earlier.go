package record

import (
	"strings"

	"github.com/handover-dev/handover/internal/keys"
)

// This file reads what earlier releases left in the cluster and this one does not write.
// Their freeze records need nothing, and neither does a pause by target: [SlotOf] reads that for KEDA too.

// LoweredMaximum says that an undo record has replaced its autoscaler's maximum, which was once a way to pause it.
func (u Undo) LoweredMaximum() bool { return u.Cap != 0 }

// UsersMaximum returns the maximum to put back on an autoscaler that has the current one. One that has been edited since stays.
func (u Undo) UsersMaximum(current int32) int32 {
	if u.Cap == current {
		return max(u.MaxReplicas, current)
	}
	return current
}

// HoldReason is the reason in a hold annotation, without the words that `handover hold` once put before it.
func HoldReason(annotation string) string { return strings.TrimPrefix(annotation, "held: ") }

// SettingOfEarlierCommands is the annotation that `handover move` and `handover init --undo` once set. Where a
// command owns it, it is not its user's, and goes with the command's other marks.
const SettingOfEarlierCommands = keys.Settle

// Template is a pod template as the history names it. An [Ending] from an earlier release has only its images,
// as has one that was made after the store was lost.
type Template struct{ Fingerprint, Images string }

// Exact says that no other template matches it.
func (t Template) Exact() bool { return t.Fingerprint != "" }

// Matches says that another template may be this one.
func (t Template) Matches(other Template) bool {
	if t.Exact() {
		return other.Fingerprint == t.Fingerprint
	}
	return other.Images == t.Images
}
