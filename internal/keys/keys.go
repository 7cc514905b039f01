// Package keys has every label and annotation of Handover's. docs/reference.md explains them.
package keys

import "strings"

// Prefix begins each key.
const Prefix = "handover.dev/"

// IsOurs says whether a key is one of Handover's.
func IsOurs(key string) bool { return strings.HasPrefix(key, Prefix) || key == Command }

// Workload is the label that names two Deployments as one workload.
const Workload = Prefix + "workload"

// Slot is the label on the pods of a twin that `handover init` made. Its value is the twin's name.
const Slot = Prefix + "slot"

// Coordinator is the label on Handover's Leases, by which commands find the leaders.
const Coordinator = Prefix + "coordinator"

// Settings, which users write.
const (
	MaxSurge         = Prefix + "max-surge"
	MaxUnavailable   = Prefix + "max-unavailable"
	DrainStep        = Prefix + "drain-step"
	ProgressDeadline = Prefix + "progress-deadline"
	Settle           = Prefix + "settle"
	Autoscaling      = Prefix + "autoscaling"
	Protect          = Prefix + "protect"
	WarmUp           = Prefix + "warm-up"
	OnStall          = Prefix + "on-stall"
	Steps            = Prefix + "steps"
)

// What else users and their commands write.
const (
	Active = Prefix + "active"
	Repair = Prefix + "repair"
	Ignore = Prefix + "ignore"
	Hold   = Prefix + "hold"
	// ManualPause is written by `handover pause`.
	ManualPause = Prefix + "manual-pause"
	Request     = Prefix + "request"
	// By holds what the callers of the last commands said of themselves.
	By = Prefix + "by"
	// Command is a word that the last command to write has chosen. The next one writes only if that is as it has read it.
	// It has a prefix of its own, since a coordinator takes an unknown key under Prefix for a slip, and may be older than the command.
	Command = "commands.handover.dev/mark"
	// Withdrawn holds the fingerprints of the templates that `handover rollback` has left.
	Withdrawn = Prefix + "withdrawn"
)

// What Handover writes.
const (
	// Undo holds the undo record of a handover in flight.
	Undo = Prefix + "undo"
	// Freeze holds the undo record of a protection, or of a pause by hand.
	Freeze = Prefix + "freeze"
	// Rollout holds the record of a guarded Deployment, and Note tells a person what Handover has changed on it and how to go on.
	Rollout = Prefix + "rollout"
	Note    = Prefix + "note"
	// Rejected names a release that was rolled back or aborted.
	Rejected = Prefix + "rejected"
	// History holds the endings of the last handovers.
	History = Prefix + "history"
	// Repaired holds the value that a repair has to give back.
	Repaired = Prefix + "repaired"
	// Declared is on an HPA that Handover made.
	Declared = Prefix + "declared"
	// Paused says that the pause of a ScaledObject is Handover's.
	Paused = Prefix + "paused"
	// OriginalMinimum is a second copy of an autoscaler's minimum while another is in its place, for when the record is damaged.
	OriginalMinimum = Prefix + "original-minimum"
	// AppliedBy names the tools that had applied the fields of an autoscaler before we changed them.
	AppliedBy = Prefix + "applied-by"
	// Metrics holds those of the HPA that KEDA deletes for a pause.
	Metrics = Prefix + "metrics"
	// Drained begins the annotation that is set on an owner to wake its operator.
	Drained = Prefix + "drained"
)
