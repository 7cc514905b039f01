// Package steps is a release's way through its steps and their gates: soaks, checks and approvals.
// It deals in shares of a count, and does not know how the caller brings those about.
package steps

import (
	"fmt"
	"strings"
	"time"
)

// Step is a share of the replicas for the new version, and what must hold before more follows.
type Step struct {
	Percent int32
	Soak    time.Duration
	// CheckEvery is how often the step's query runs; zero is no check.
	CheckEvery time.Duration
	Approval   bool
}

// HasGate says that there is something to wait for once the step has its pods.
func (s Step) HasGate() bool { return s.Soak > 0 || s.CheckEvery > 0 || s.Approval }

func (s Step) String() string {
	parts := []string{fmt.Sprintf("%d%%", s.Percent)}
	if s.Soak > 0 {
		parts = append(parts, "a soak of "+s.Soak.String())
	}
	if s.CheckEvery > 0 {
		parts = append(parts, "a check")
	}
	if s.Approval {
		parts = append(parts, "approval")
	}
	return strings.Join(parts, ", ")
}

// Gate is a step that has its pods and waits.
type Gate struct {
	Since time.Time `json:"since"`
	// Share stays as it was at the start, so that a rise in load does not restart the soak.
	Share    int32 `json:"share"`
	Approved bool  `json:"approved,omitempty"`
	// Awaits says what is still missing.
	Awaits string `json:"awaits,omitempty"`
}

// Verdict is the result of a check.
type Verdict string

// The verdicts. Their names appear in metrics.
const (
	Passed       Verdict = "passed"
	Failed       Verdict = "failed"
	Inconclusive Verdict = "inconclusive"
)

// Check is one run of a step's query.
type Check struct {
	// Step counts from 0, and At is when the query was asked for.
	Step    int32
	At      time.Time
	Verdict Verdict
	Detail  string
}

// Progress is what is stored of the step at hand. The JSON names are a stored format.
type Progress struct {
	// Gate is set from when the step has its pods until the release moves again.
	Gate *Gate `json:"gate,omitempty"`
	// SoakBegan is when its soak first began. A pod that restarts makes its gate begin again.
	SoakBegan time.Time `json:"soakBegan,omitzero"`
	// PodLosses counts how often it has lost its pods.
	PodLosses int32 `json:"lapses,omitempty"`
}
