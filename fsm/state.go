package fsm

import (
	"maps"
	"slices"
	"time"
)

// State is what is stored for one workload. The zero value is a workload that
// was never seen. The JSON names are a stored format.
type State struct {
	Phase Phase     `json:"phase"`
	Since time.Time `json:"since"`
	// Slots are the Deployments that the rest of the state speaks of.
	Slots [2]string `json:"slots"`
	// UIDs tell a namesake in another cluster, or one made anew, from this one.
	UIDs [2]string `json:"uids"`
	// Images are each slot's images at the last look.
	Images [2][]string `json:"images"`
	// Active is where the replicas belong, and empty while that is unknown.
	Active string `json:"active,omitempty"`
	// Wanted is a handover that is due but not yet recorded in the cluster.
	Wanted *Wish `json:"wanted,omitempty"`
	// Doubt says why a release on the idle slot is not acted on unasked.
	Doubt string `json:"doubt,omitempty"`
	// Unchecked says that the look for a missed release waits for the ReplicaSets.
	Unchecked bool `json:"unchecked,omitempty"`
	// Refused is the rejected release, which is not tried again unasked.
	// RejectionWrites counts the writes of its annotation since it last changed.
	Refused         *Refusal `json:"refused,omitempty"`
	RejectionWrites int32    `json:"rejectionWrites,omitempty"`
	// Served is the template that each slot ran when the replicas last left it.
	Served [2]string `json:"served,omitzero"`
	// Request is the last request that was acted on.
	Request string `json:"request,omitempty"`
	// Stated is the time of the last statement that was announced.
	Stated time.Time `json:"stated,omitzero"`

	Handover *Handover `json:"handover,omitempty"`
	// Protection takes the place of Handover in a state of [Protect]. The first of UIDs and of Served are then its target's.
	Protection *Protection `json:"protection,omitempty"`
	// ByHand follows a StatefulSet whose user replaces its pods.
	ByHand Replacement `json:"byHand,omitzero"`
	Stall  *Stall      `json:"stall,omitempty"`
	// Fight counts the writes that answered another writer's. Tidied counts apart those that no handover depends on,
	// such as emptying the idle slot, and Nudges those that woke an operator.
	Fight  Tries `json:"fight,omitzero"`
	Tidied Tries `json:"tidied,omitzero"`
	Nudges Tries `json:"nudges,omitzero"`
	// LastProgress is when the last handover last moved forward.
	LastProgress time.Time `json:"lastProgress,omitzero"`
	// PausedSince is set while the workload has no live autoscaler.
	PausedSince time.Time `json:"pausedSince,omitzero"`
	Last        *Ending   `json:"last,omitempty"`
}

// Wish is a slot that the replicas should move to, and why.
type Wish struct {
	To    string `json:"to"`
	Cause string `json:"cause"`
	// ByImage says that nothing but a new image asked for it.
	ByImage bool `json:"byImage,omitempty"`
	// Back says that it aborts a handover which a restore has left halfway.
	Back bool `json:"back,omitempty"`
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

// Handover is a handover in flight. The phase says where it stands. Its flags remember
// what has been seen on the way, and invariants.go says which go with which phase.
type Handover struct {
	Plan Plan `json:"plan"`
	// Jumped is how far the clock has jumped since Plan.Started, which never changes.
	Jumped time.Duration `json:"jumped,omitempty"`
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
	// Park is set while the handover stands still with autoscaling given back.
	Park *Park `json:"park,omitempty"`

	PauseProof
	WarmUp
	Probation
	Progress
	ServiceSwitch
	LoadCounts

	Best Marks `json:"best"`
	// Retries counts tries since the last progress, for the back-off.
	Retries int32 `json:"retries,omitempty"`
	// Left is the count that we left each slot at: the last that we wrote or accepted.
	// Any other count is someone else's doing.
	Left map[string]int32 `json:"left,omitempty"`
	// Asked is the highest count of each slot whose pods may still be in the making.
	// It is not stored, since a restart takes longer than they do.
	Asked map[string]int32 `json:"-"`
	// Undos are the last good records by HPA UID, for when one is stripped.
	Undos map[string]Undo `json:"undos,omitempty"`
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
	// Quiet says that, at the last look, no autoscaler could still write to the old slot.
	Quiet bool `json:"quiet,omitempty"`
	// SeenAt is when every pause was first seen to be confirmed.
	SeenAt time.Time `json:"seenAt,omitzero"`
}

// WarmUp is what the wait for the new pods' warm-up counts from.
type WarmUp struct {
	// FullAt is since when the new slot has N available, while there is a warm-up to wait for.
	FullAt time.Time `json:"fullAt,omitzero"`
	// Grown says that it has had fewer since the direction was set.
	Grown bool `json:"grown,omitempty"`
}

// Probation is what speaks against the new pods.
type Probation struct {
	// FailingSince is since when the pods of the filled slot fail, and RestartedAt the last restart that prolongs their probation.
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

// LoadCounts are what N is corrected by.
type LoadCounts struct {
	// Uncapped is N as it was before a maximum was lowered below it.
	Uncapped int32 `json:"uncapped,omitempty"`
	// Added is how many of the pods that a rise in load calls for are still to come on the new slot.
	Added int32 `json:"added,omitempty"`
	// Carried is the part of N that the other slot carried when autoscaling was given back to CarriedFor.
	Carried    int32  `json:"carried,omitempty"`
	CarriedFor string `json:"carriedFor,omitempty"`
}

// Started is when the handover began, by the clock as it is now.
func (h *Handover) Started() time.Time { return h.Plan.Started.Add(h.Jumped) }

func (h *Handover) noteCount(slot string, count int32) {
	if h.Left == nil {
		h.Left = map[string]int32{}
	}
	h.Left[slot] = count
}

func (h *Handover) noteUndo(uid string, undo Undo) {
	if h.Undos == nil {
		h.Undos = map[string]Undo{}
	}
	h.Undos[uid] = undo
}

// Park is a stalled or held handover's resting place.
type Park struct {
	// Side is the healthy slot, which has the autoscaler meanwhile.
	Side string `json:"side"`
	// Floor is the most that Side has had to carry, and Twin the highest count
	// of the other slot.
	Twin  int32     `json:"twin,omitempty"`
	Floor int32     `json:"floor,omitempty"`
	Since time.Time `json:"since"`
}

// Marks are the best counts so far. Only beating one is progress, so a pod
// that flaps cannot put off the deadline.
type Marks struct {
	NewSpec      int32 `json:"newSpec"`
	NewAvailable int32 `json:"newAvailable"`
	OldSpec      int32 `json:"oldSpec"`
	OldPods      int32 `json:"oldPods"`
	// Terms fingerprints the template and settings that the marks hold for.
	Terms string `json:"terms"`
}

// Transition is one move of the machine.
type Transition struct {
	At     time.Time `json:"at"`
	From   Phase     `json:"from"`
	To     Phase     `json:"to"`
	Cause  string    `json:"cause"`
	N      int32     `json:"n"`
	Counts [2]Count  `json:"counts"`
}

// Count is a slot's size at a transition.
type Count struct {
	Slot      string `json:"slot"`
	Desired   int32  `json:"desired"`
	Available int32  `json:"available"`
}

// clone copies everything that a pass changes in place.
func (s State) clone() State {
	s.Stall, s.Last, s.Protection = copyOf(s.Stall), copyOf(s.Last), copyOf(s.Protection)
	if s.Handover = copyOf(s.Handover); s.Handover != nil {
		h := s.Handover
		h.Park, h.Gate = copyOf(h.Park), copyOf(h.Gate)
		h.Left, h.Asked, h.Undos = maps.Clone(h.Left), maps.Clone(h.Asked), maps.Clone(h.Undos)
	}
	return s
}

func copyOf[T Stall | Ending | Handover | Park | Gate | Protection](value *T) *T {
	if value == nil {
		return nil
	}
	copied := *value
	return &copied
}

// At returns a copy of a stored state for one decision to change.
func (s State) At(now time.Time) State {
	if s = s.clone(); s.Phase == "" {
		s.Phase, s.Since = Steady, now
	}
	// A timer from a clock that ran ahead must not put a deadline off.
	for _, timer := range s.timers() {
		if timer.After(now) {
			*timer = now
		}
	}
	s.Fight, s.Tidied = s.Fight.At(now), s.Tidied.At(now)
	return s
}

// StalledBy says that it has a stall for one of these reasons.
func (s *State) StalledBy(reasons ...Reason) bool {
	return s.Stall != nil && slices.Contains(reasons, s.Stall.Reason)
}

// timers lists the past moments that deadlines are measured from.
func (s *State) timers() []*time.Time {
	timers := []*time.Time{&s.Since, &s.LastProgress, &s.PausedSince, &s.Fight.Last, &s.Tidied.Last, &s.Nudges.Last}
	if s.Stall != nil {
		timers = append(timers, &s.Stall.Since)
	}
	if p := s.Protection; p != nil {
		timers = append(timers, &p.Started, &p.ReadyAt, &p.BlindSince, &p.FailingSince, &p.ThawedAt)
	}
	if h := s.Handover; h != nil {
		timers = append(timers, &h.FullAt, &h.ZeroAt, &h.MovedAt, &h.SeenAt, &h.SwitchedAt, &h.FailingSince, &h.RestartedAt, &h.SoakBegan, &h.Crashes.Since, &h.Crashes.EndedAt)
		if h.Gate != nil {
			timers = append(timers, &h.Gate.Since)
		}
		if h.Park != nil {
			timers = append(timers, &h.Park.Since)
		}
	}
	return timers
}

// Shift moves every timer along with a wall clock that jumped by delta.
func (s State) Shift(delta time.Duration) State {
	s = s.clone()
	for _, timer := range s.timers() {
		if !timer.IsZero() {
			*timer = timer.Add(delta)
		}
	}
	if s.Handover != nil {
		s.Handover.Jumped += delta
	}
	return s
}
