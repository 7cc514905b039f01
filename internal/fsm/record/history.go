package record

import "time"

// Title is its outcome as users call it.
func (e Ending) Title() string {
	if e.Asked.Verb == VerbRollback && (e.Outcome == Completed || e.Outcome == Reversed) {
		return "rollback"
	}
	return string(e.Outcome)
}

// Rejection is a rejected release: a slot, with the template that it had when its
// handover was rolled back or aborted. The slot carries it as an annotation.
type Rejection struct {
	Slot     string `json:"slot"`
	Template string `json:"template"`
	// ByImage says that no declaration had asked for the slot.
	ByImage bool `json:"byImage,omitempty"`
}

// Ending describes a handover whose replicas have all moved. Its autoscaler may still settle.
type Ending struct {
	Outcome Outcome   `json:"outcome"`
	To      string    `json:"to"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	// OldVersion and NewVersion are the images from before, and those of the release.
	OldVersion string `json:"oldVersion,omitempty"`
	NewVersion string `json:"newVersion,omitempty"`
	// OldTemplate and NewTemplate are the fingerprints of the two, where it was completed.
	OldTemplate string `json:"oldTemplate,omitempty"`
	NewTemplate string `json:"newTemplate,omitempty"`
	// Cause is that of its last stall, and Detail the message.
	Cause  string `json:"cause,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Asked is the statement of the command that gave it its direction, if one did.
	Asked Statement `json:"asked,omitzero"`
}
