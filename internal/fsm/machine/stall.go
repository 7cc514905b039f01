package machine

import "time"

// Reason says why a handover is stalled.
type Reason string

// The reasons. Their names appear in metrics.
const (
	PodsNotReady         Reason = "PodsNotReady"
	PodsUnsteady         Reason = "PodsUnsteady"
	PodsRefused          Reason = "PodsRefused"
	PodsTerminating      Reason = "PodsTerminating"
	PauseUnconfirmed     Reason = "PauseUnconfirmed"
	PauseReverted        Reason = "PauseReverted"
	ReplicasReverted     Reason = "ReplicasReverted"
	ServiceReverted      Reason = "ServiceReverted"
	GuardReverted        Reason = "GuardReverted"
	ServiceUnfit         Reason = "ServiceUnfit"
	CheckFailed          Reason = "CheckFailed"
	CheckInconclusive    Reason = "CheckInconclusive"
	AutoscalerPinned     Reason = "AutoscalerPinned"
	AutoscalerTooOld     Reason = "AutoscalerTooOld"
	OverlappingSelectors Reason = "OverlappingSelectors"
	WriteFailed          Reason = "WriteFailed"
	RolloutStuck         Reason = "RolloutStuck"
	LoadUnknown          Reason = "LoadUnknown"
	ReadFailed           Reason = "ReadFailed"
	AmbiguousActive      Reason = "AmbiguousActive"
	RolledBackReason     Reason = "RolledBack"
	ServiceOnOldSlot     Reason = "ServiceOnOldSlot"
	SlotMissing          Reason = "SlotMissing"
	SlotPaused           Reason = "SlotPaused"
	MaximumTooLow        Reason = "MaximumTooLow"
	DuplicateAutoscalers Reason = "DuplicateAutoscalers"
	AutoscalerOwned      Reason = "AutoscalerOwned"
	InvalidSettings      Reason = "InvalidSettings"
	OtherCoordinator     Reason = "OtherCoordinator"
	NewerRecord          Reason = "NewerRecord"
)

// Stall is why a handover does not go on, and what to do about it.
type Stall struct {
	Reason Reason `json:"reason"`
	// Cause is that of the slot's [Trouble], for a stall that is about pods.
	Cause   string `json:"cause,omitempty"`
	Message string `json:"message"`
	// Next says what to do. It has one command, between backquotes, that works when pasted.
	Next  string    `json:"next"`
	Since time.Time `json:"since"`
	// Blocked says that the stall ends as soon as its cause is gone.
	Blocked bool `json:"blocked,omitempty"`
}
