package machine

import (
	"maps"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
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
	// Due is a handover that is due but not yet recorded in the cluster.
	Due *DueHandover `json:"wanted,omitempty"`
	// Ambiguity says why a release on the idle slot is not acted on unasked.
	Ambiguity string `json:"doubt,omitempty"`
	// AwaitsReplicaSets says that the look for a missed release waits for the ReplicaSets.
	AwaitsReplicaSets bool `json:"unchecked,omitempty"`
	// RecordLost says that an autoscaler was found frozen by us with no record, and is so still.
	RecordLost bool `json:"recordLost,omitempty"`
	// Rejected is the rejected release, which is not tried again unasked.
	// RejectionWrites counts the writes of its annotation since it last changed.
	Rejected        *record.Rejection `json:"refused,omitempty"`
	RejectionWrites int32             `json:"rejectionWrites,omitempty"`
	// ServedTemplates is the template that each slot ran when the replicas last left it.
	ServedTemplates [2]string `json:"served,omitzero"`
	// Request is the last request that was acted on.
	Request string `json:"request,omitempty"`
	// LastAnnounced is the time of the last statement that was announced.
	LastAnnounced time.Time `json:"stated,omitzero"`

	Handover *Handover `json:"handover,omitempty"`
	// Protection takes the place of Handover in an autoscaler's state. The first of UIDs and of ServedTemplates are then its target's.
	Protection *Protection `json:"protection,omitempty"`
	// Guarded takes its place for a guarded Deployment.
	Guarded *Guarded `json:"guarded,omitempty"`
	// ByHand follows a StatefulSet whose user replaces its pods.
	ByHand Replacement `json:"byHand,omitzero"`
	Stall  *Stall      `json:"stall,omitempty"`
	// Reverts counts our writes that undid another writer's. Two kinds are counted apart: HelmReverts undid Helm's, and no handover
	// depends on Cleanups, such as emptying the idle slot. Nudges counts the writes that woke an operator.
	Reverts     Tries `json:"fight,omitzero"`
	HelmReverts Tries `json:"upgrades,omitzero"`
	Cleanups    Tries `json:"tidied,omitzero"`
	Nudges      Tries `json:"nudges,omitzero"`
	// LastProgress is when the last handover last moved forward.
	LastProgress time.Time `json:"lastProgress,omitzero"`
	// PausedSince is set while the workload has no live autoscaler.
	PausedSince time.Time      `json:"pausedSince,omitzero"`
	Last        *record.Ending `json:"last,omitempty"`
}

// Clone copies everything that a pass changes in place.
func (s State) Clone() State {
	s.Stall, s.Last, s.Protection, s.Guarded = copyOf(s.Stall), copyOf(s.Last), copyOf(s.Protection), copyOf(s.Guarded)
	if s.Handover = copyOf(s.Handover); s.Handover != nil {
		h := s.Handover
		h.Standstill, h.Gate = copyOf(h.Standstill), copyOf(h.Gate)
		h.LastCounts, h.ExpectedPods, h.Undos = maps.Clone(h.LastCounts), maps.Clone(h.ExpectedPods), maps.Clone(h.Undos)
	}
	return s
}

func copyOf[T Stall | record.Ending | Handover | Standstill | steps.Gate | Protection | Guarded](value *T) *T {
	if value == nil {
		return nil
	}
	copied := *value
	return &copied
}

// At returns a copy of a stored state for one decision to change.
func (s State) At(now time.Time) State {
	if s = s.Clone(); s.Phase == "" {
		s.Phase, s.Since = Steady, now
	}
	// A timer from a clock that ran ahead must not put a deadline off.
	for _, timer := range s.timers() {
		if timer.After(now) {
			*timer = now
		}
	}
	s.Reverts, s.Cleanups, s.HelmReverts = s.Reverts.At(now), s.Cleanups.At(now), s.HelmReverts.At(now)
	return s
}

// StalledBy says that it has a stall for one of these reasons.
func (s *State) StalledBy(reasons ...Reason) bool {
	return s.Stall != nil && slices.Contains(reasons, s.Stall.Reason)
}

// timers lists the past moments that deadlines are measured from.
func (s *State) timers() []*time.Time {
	timers := []*time.Time{&s.Since, &s.LastProgress, &s.PausedSince, &s.Reverts.Last, &s.Cleanups.Last, &s.HelmReverts.Last, &s.Nudges.Last}
	if s.Stall != nil {
		timers = append(timers, &s.Stall.Since)
	}
	if s.Guarded != nil {
		timers = append(timers, &s.Guarded.FailingSince)
	}
	if p := s.Protection; p != nil {
		timers = append(timers, &p.Started, &p.ReadyAt, &p.LoadUnknownSince, &p.FailingSince, &p.ResumedAt)
	}
	if h := s.Handover; h != nil {
		timers = append(timers, &h.AskedAt, &h.FullAt, &h.ZeroAt, &h.MovedAt, &h.SeenAt, &h.SwitchedAt, &h.FailingSince, &h.RestartedAt, &h.SoakBegan, &h.Crashes.Since, &h.Crashes.EndedAt)
		if h.Gate != nil {
			timers = append(timers, &h.Gate.Since)
		}
		if h.Standstill != nil {
			timers = append(timers, &h.Standstill.Since)
		}
	}
	return timers
}

// Shift moves every timer along with a wall clock that jumped by delta.
func (s State) Shift(delta time.Duration) State {
	s = s.Clone()
	for _, timer := range s.timers() {
		if !timer.IsZero() {
			*timer = timer.Add(delta)
		}
	}
	if s.Handover != nil {
		s.Handover.ClockJump += delta
	}
	return s
}
