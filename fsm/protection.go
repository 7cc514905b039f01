package fsm

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

const (
	evRollout eventName = "rollout"
	evPause   eventName = "pause"
	evThaw    eventName = "thaw"
)

// protectionTransitions is the second machine. It holds one autoscaler still: through a
// rollout of its target, or while someone has paused it.
var protectionTransitions = []Edge{
	edge(evRollout, Protecting, Steady, Paused, Settling, Stalled),
	edge(evPause, Paused, Steady, Protecting, Settling, Stalled),
	edge(evThaw, Settling, Steady, Protecting, Paused, Stalled),
	edge(evStall, Stalled, Steady, Protecting, Paused, Settling, Stalled),
	edge(evRest, Steady, Steady, Protecting, Paused, Settling, Stalled),
}

var protectionMachine = newMachine(protectionTransitions...)

// Protected is one autoscaler and its target, as they stand in the cluster.
type Protected struct {
	// Namespace and Name name it in messages.
	Namespace, Name string
	// Coordinator is empty for a command.
	Coordinator string
	// Autoscaler is nil if it is gone.
	Autoscaler *Autoscaler
	Target     Target
	// Protect says that its user wants rollouts protected.
	Protect bool
	// Of Settings it reads WarmUp, Settle, ProgressDeadline and Patience.
	Settings Settings
	// Load is the latest measurement since the state asked for them by being Protecting.
	Load Load
	// Restore ends everything at once, as `handover restore` does.
	Restore bool
	// Adopt says that another process may have been at work, so the record in the cluster wins.
	Adopt      bool
	WriteError string
}

// Target is the Deployment or StatefulSet that an autoscaler scales.
type Target struct {
	// Kind is empty if it does not exist, or is something else.
	Kind, Name, UID string
	// Template is a fingerprint of the pod template.
	Template string
	// Observed says that the counts below answer the current spec.
	Observed bool
	// Replacing says that old pods are left, and that its controller will replace them.
	Replacing bool
	// Waiting says that its user decides when its pods are replaced.
	Waiting bool
	// Updated counts the pods of the current template, Old the others, and Ready the available ones of both.
	Spec, Updated, Old, Ready int32
	Trouble                   Trouble
}

// surelyReady is how many new pods are ready even if all the old ones are.
func (t Target) surelyReady() int32 { return max(0, t.Ready-t.Old) }

// advance grows with each new pod that turns ready. The status does not count those, so it adds the
// fewest that there can be, which grows while old pods work, and the most, which grows while they do not.
func (t Target) advance() int32 { return t.surelyReady() + min(t.Updated, t.Ready) }

// Replacement is how far the pods of a StatefulSet have been replaced by hand, as with OnDelete. The JSON names are a stored format.
type Replacement struct {
	// Pending says that it has had old pods since all were last new and there.
	Pending bool  `json:"pending,omitempty"`
	Updated int32 `json:"updated,omitempty"`
}

// replacementAfter returns what is known with another look, and whether that shows a new pod.
func replacementAfter(r Replacement, t Target) (next Replacement, newPod bool) {
	switch {
	case !t.Observed:
		return r, false
	case t.Kind != "statefulset", !t.Waiting:
		return Replacement{}, false
	case t.Old > 0, r.Pending && t.Updated < t.Spec:
		next = Replacement{Pending: true, Updated: t.Updated}
	}
	return next, r.Pending && t.Updated > r.Updated
}

// Protection is what is stored while an autoscaler is held, and until it is as it was.
// The JSON names are a stored format.
type Protection struct {
	Started time.Time `json:"started"`
	// Rollout says that a rollout is to be protected, now or once a pause by hand is over.
	Rollout bool `json:"rollout,omitempty"`
	// Template is that of the rollout, and Best the furthest that it has advanced.
	Template string `json:"template,omitempty"`
	Best     int32  `json:"best,omitempty"`
	// Floor is the count that real load has called for.
	Floor int32 `json:"floor,omitempty"`
	// ReadyAt is since when all pods are new and ready, BlindSince since when the load
	// is unknown, FailingSince since when writes fail, and ThawedAt when the autoscaler was let go.
	ReadyAt      time.Time `json:"readyAt,omitzero"`
	BlindSince   time.Time `json:"blindSince,omitzero"`
	FailingSince time.Time `json:"failingSince,omitzero"`
	ThawedAt     time.Time `json:"thawedAt,omitzero"`
	// Undo is the last good record of the autoscaler with that UID, for when it is stripped.
	Undo *Undo  `json:"undo,omitempty"`
	UID  string `json:"uid,omitempty"`
}

// Pause is a pause by hand. It is stored as JSON in the annotation [AnnotationPause].
type Pause struct {
	Until  time.Time `json:"until"`
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason,omitempty"`
	// Only is "up" or "down" to stop just that direction.
	Only string `json:"only,omitempty"`
}

// LongestPause is as far ahead as a pause may end.
const LongestPause = 30 * 24 * time.Hour

// readPause reads a pause by hand, and says whether it holds now.
func readPause(text string, now time.Time) (pause Pause, holds bool) {
	if text == "" || json.Unmarshal([]byte(text), &pause) != nil {
		return Pause{}, false
	}
	pause.By, pause.Reason = plaintext.Clip(pause.By), plaintext.Clip(pause.Reason)
	// The slack is for a caller whose clock is ahead.
	return pause, pause.Until.After(now) && pause.Until.Before(now.Add(LongestPause+time.Hour))
}

func (p Pause) String() string {
	text := "paused"
	if p.Only == "up" || p.Only == "down" {
		text = "scaling " + p.Only + " is paused"
	}
	if p.By != "" {
		text += " by " + p.By
	}
	if text += " until " + p.Until.UTC().Format(time.RFC3339); p.Reason != "" {
		text += fmt.Sprintf(" (%s)", p.Reason)
	}
	return text
}
