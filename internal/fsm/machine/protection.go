package machine

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/record"
)

// Replacement is how far the pods of a StatefulSet have been replaced by hand, as with OnDelete. The JSON names are a stored format.
type Replacement struct {
	// Pending says that it has had old pods since all were last new and there.
	Pending bool  `json:"pending,omitempty"`
	Updated int32 `json:"updated,omitempty"`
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
	// ReadyAt is since when all pods are new and ready, LoadUnknownSince since when the load
	// is unknown, FailingSince since when writes fail, and ResumedAt when the autoscaler was allowed to scale again.
	ReadyAt          time.Time `json:"readyAt,omitzero"`
	LoadUnknownSince time.Time `json:"blindSince,omitzero"`
	FailingSince     time.Time `json:"failingSince,omitzero"`
	ResumedAt        time.Time `json:"thawedAt,omitzero"`
	// Undo is the last good record of the autoscaler with that UID, for when it is stripped.
	Undo *record.Undo `json:"undo,omitempty"`
	UID  string       `json:"uid,omitempty"`
}
