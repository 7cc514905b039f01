package machine

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
)

// Crashes are those of the new slot's pods before it is filled.
type Crashes struct {
	// Template is the one that crashed, and Since when it first did.
	Template string    `json:"template"`
	Since    time.Time `json:"since"`
	// EndedAt is since when no pod has crashed.
	EndedAt time.Time `json:"endedAt,omitzero"`
}

// MayGetLatePods says that a slot was scaled down while the ReplicaSet controller may still have been
// creating pods for the higher count. Those pods still come, and no list shows them until they do.
func (s State) MayGetLatePods(slot string, spec int32) bool {
	return s.Handover != nil && s.Handover.ExpectedPods[slot] > spec
}

// ExpectPods notes that the ReplicaSet controller may be creating pods up to a count.
func (h *Handover) ExpectPods(slot string, count int32) {
	if h.ExpectedPods == nil {
		h.ExpectedPods = map[string]int32{}
	}
	h.ExpectedPods[slot] = max(h.ExpectedPods[slot], count)
}

// DueHandover is a slot that the replicas should move to, and why.
type DueHandover struct {
	To    string `json:"to"`
	Cause string `json:"cause"`
	// ByImage says that nothing but a new image asked for it.
	ByImage bool `json:"byImage,omitempty"`
	// Back says that it aborts a handover which a restore has left halfway.
	Back bool `json:"back,omitempty"`
}

// Handover is a handover in flight. The phase says where it stands. Its flags remember
// what has been seen on the way, and invariants.go says which go with which phase.
type Handover struct {
	Plan record.Plan `json:"plan"`
	// ClockJump is how far the clock has jumped since Plan.Started, which never changes.
	ClockJump time.Duration `json:"jumped,omitempty"`
	// AskedAt is when a release, or a way back, was last asked for.
	AskedAt time.Time `json:"askedAt,omitzero"`
	// Recorded says that the plan has been seen in the cluster.
	Recorded bool `json:"recorded,omitempty"`
	// Filled says that the new slot has had N available and may be autoscaled.
	Filled bool `json:"filled,omitempty"`
	// NoSurge says that pods beyond N were refused, and that the settings allow
	// moving without them.
	NoSurge bool `json:"noSurge,omitempty"`
	// BeganEmpty says that the old slot had no replicas to give, so its version is not known to work.
	BeganEmpty bool `json:"beganEmpty,omitempty"`
	// Finishing says that only the raised minimum and the records remain to be removed.
	Finishing bool `json:"finishing,omitempty"`
	// ZeroAt is since when the old slot's spec is zero, and the new slot's HPA not frozen.
	ZeroAt time.Time `json:"zeroAt,omitzero"`
	// Standstill is set while the handover stands still with autoscaling given back.
	Standstill *Standstill `json:"park,omitempty"`

	PauseProof
	WarmUp
	FailureTimes
	steps.Progress
	ServiceSwitch
	LoadCounts

	Best BestCounts `json:"best"`
	// Retries counts tries since the last progress, for the back-off.
	Retries int32 `json:"retries,omitempty"`
	// LastCounts is the count that we left each slot at: the last that we wrote or accepted.
	// Any other count is someone else's doing.
	LastCounts map[string]int32 `json:"left,omitempty"`
	// ExpectedPods is the highest count of each slot whose pods may still be in the making.
	// It is not stored, since a restart takes longer than they do.
	ExpectedPods map[string]int32 `json:"-"`
	// Undos are the last good records by HPA UID, for when one is stripped.
	Undos map[string]record.Undo `json:"undos,omitempty"`
	// Autoscalers names those of the last look, by UID, to tell when one is gone.
	Autoscalers map[string]string `json:"autoscalers,omitempty"`
	// MovedAt is when the old slot first had no pod left.
	MovedAt time.Time `json:"movedAt,omitzero"`
	// Summarized says that its ending has been written to the history in the cluster.
	Summarized bool `json:"summarized,omitempty"`
	// RecordOnSlot says that, for want of an autoscaler, a slot has had the record.
	RecordOnSlot bool `json:"recordOnSlot,omitempty"`
}

// PauseProof is what is known of the autoscalers' pause.
type PauseProof struct {
	// PauseProven says that, at the last look, no autoscaler could still write to the old slot.
	PauseProven bool `json:"quiet,omitempty"`
	// SeenAt is when every pause was first seen to be confirmed.
	SeenAt time.Time `json:"seenAt,omitzero"`
}

// WarmUp is what the wait for the new pods' warm-up counts from.
type WarmUp struct {
	// FullAt is since when the new slot has N available, while there is a warm-up to wait for.
	FullAt time.Time `json:"fullAt,omitzero"`
	// WasShort says that it has had fewer since the direction was set.
	WasShort bool `json:"grown,omitempty"`
}

// FailureTimes say since when the new pods have been failing, restarting or crashing.
type FailureTimes struct {
	// FailingSince is since when the pods of the filled slot fail, and RestartedAt the last restart that prolongs the time in which they can be rolled back.
	FailingSince time.Time `json:"failingSince,omitzero"`
	RestartedAt  time.Time `json:"restartedAt,omitzero"`
	Crashes      Crashes   `json:"crashes,omitzero"`
}

// ServiceSwitch is how far a switched Service has come.
type ServiceSwitch struct {
	// SwitchedAt is since when the Service selects the new slot, and Switched says that it has done so at all.
	SwitchedAt time.Time `json:"switchedAt,omitzero"`
	Switched   bool      `json:"switched,omitempty"`
}

// LoadCounts adjust N, the number of replicas that are being moved, to the load and to the autoscaler's maximum.
type LoadCounts struct {
	// Uncapped is N as it was before a maximum was lowered below it.
	Uncapped int32 `json:"uncapped,omitempty"`
	// Added is how many of the pods that a rise in load calls for are still to come on the new slot.
	Added int32 `json:"added,omitempty"`
	// SharedLoad is the part of N that the other slot carried when autoscaling was given back to SharedWith.
	SharedLoad int32  `json:"carried,omitempty"`
	SharedWith string `json:"carriedFor,omitempty"`
}

// Started is when the handover began, by the clock as it is now.
func (h *Handover) Started() time.Time { return h.Plan.Started.Add(h.ClockJump) }

// NoteCount notes the count that a slot was left at.
func (h *Handover) NoteCount(slot string, count int32) {
	if h.LastCounts == nil {
		h.LastCounts = map[string]int32{}
	}
	h.LastCounts[slot] = count
}

// NoteUndo keeps an autoscaler's last good record.
func (h *Handover) NoteUndo(uid string, undo record.Undo) {
	if h.Undos == nil {
		h.Undos = map[string]record.Undo{}
	}
	h.Undos[uid] = undo
}

// Standstill is how a stalled or held handover keeps the workload serving.
type Standstill struct {
	// HealthySlot has the autoscaler meanwhile.
	HealthySlot string `json:"side"`
	// Floor is the most that HealthySlot has had to carry, and OtherCount the highest count
	// of the other slot.
	OtherCount int32     `json:"twin,omitempty"`
	Floor      int32     `json:"floor,omitempty"`
	Since      time.Time `json:"since"`
}

// BestCounts are the best counts so far. Only beating one is progress, so a pod
// that flaps cannot put off the deadline.
type BestCounts struct {
	NewSpec      int32 `json:"newSpec"`
	NewAvailable int32 `json:"newAvailable"`
	OldSpec      int32 `json:"oldSpec"`
	OldPods      int32 `json:"oldPods"`
	// Fingerprint is of the template and the settings that these counts were reached with.
	Fingerprint string `json:"terms"`
}

// ForgetUndo leaves no empty map, which would differ from the stored state and be saved again.
func (h *Handover) ForgetUndo(uid string) {
	if delete(h.Undos, uid); len(h.Undos) == 0 {
		h.Undos = nil
	}
}
