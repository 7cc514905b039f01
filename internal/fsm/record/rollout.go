package record

import (
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/handover-dev/handover/internal/fsm/steps"
)

// Rollout is the record on a guarded Deployment. All that a gate or a rejection needs to outlast a coordinator is in it.
// The JSON names here and in the types below are a stored format.
type Rollout struct {
	Version     int    `json:"version"`
	Coordinator string `json:"coordinator"`
	UID         string `json:"uid"`
	// Serial rises with each write, since `kubectl rollout undo` brings back the annotations that an earlier ReplicaSet had.
	Serial int64 `json:"serial"`
	// User has the fields as the user wrote them, and Set as Handover left them.
	User    Levers  `json:"user"`
	Set     Levers  `json:"set"`
	Reverts Reverts `json:"reverts,omitzero"`
	// Stated says that a manifest was known to state the strategy.
	Stated bool `json:"stated,omitempty"`
	// Template is the fingerprint of the one that was last judged.
	Template string `json:"template,omitempty"`
	// Good are the versions that have served, and Rejected those that were turned back, each oldest first.
	Good     []Revision `json:"good,omitempty"`
	Rejected []Revision `json:"rejected,omitempty"`
	// Release is nil at rest.
	Release *Release `json:"release,omitempty"`
	// Hold is the reason of `handover hold`, and Obeyed the time of the last request.
	Hold    string    `json:"hold,omitempty"`
	Obeyed  time.Time `json:"obeyed,omitzero"`
	History []Ending  `json:"history,omitempty"`
}

// Levers are the fields of a Deployment by which its rollout is steered. The amounts are spelled as in a manifest, and empty for Recreate.
type Levers struct {
	MaxSurge       string `json:"maxSurge,omitempty"`
	MaxUnavailable string `json:"maxUnavailable,omitempty"`
	MinReady       int32  `json:"minReadySeconds,omitempty"`
	Deadline       int32  `json:"progressDeadlineSeconds,omitempty"`
	Paused         bool   `json:"paused,omitempty"`
}

// Reverts counts, since the last new template, how often another writer has put back the strategy, the hold and the pause.
type Reverts struct {
	Strategy int32 `json:"strategy,omitempty"`
	Hold     int32 `json:"hold,omitempty"`
	Pause    int32 `json:"pause,omitempty"`
	// By is the last to do so, and At when.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at,omitzero"`
}

// Revision is one pod template.
type Revision struct {
	// Template is its fingerprint, and Version the one that it has without the mark of a restart.
	Template string `json:"template"`
	Version  string `json:"version"`
	Images   string `json:"images"`
	// Why is set for one that was rejected.
	Why *Stall `json:"why,omitempty"`
}

// Stall is why a release does not go on, or was turned back.
type Stall struct {
	Reason  string `json:"reason"`
	Cause   string `json:"cause,omitempty"`
	Message string `json:"message"`
}

// Release is a template that is not proven yet, or that was turned back.
type Release struct {
	Revision
	// Started is before any of its pods turned ready.
	Started time.Time `json:"started"`
	Asked   Statement `json:"asked,omitzero"`
	// Step counts the steps that are passed, of Steps. StepsMark changes with them, and Terms words the one at hand.
	Step      int32  `json:"step,omitempty"`
	Steps     int32  `json:"steps,omitempty"`
	StepsMark string `json:"stepsMark,omitempty"`
	Terms     string `json:"terms,omitempty"`
	Approval  bool   `json:"approval,omitempty"`
	steps.Progress
	// Open says that no gate is left. Returning says that it is a version that has served, and NoRoom that its pods need those before them to go first.
	Open      bool `json:"open,omitempty"`
	Returning bool `json:"returning,omitempty"`
	NoRoom    bool `json:"noRoom,omitempty"`
	// RollsBack says that a failure would turn it back.
	RollsBack bool `json:"rollsBack,omitempty"`
	// ReadyAt is when all its pods were first available, and ProvenAt when they will have lasted.
	ReadyAt  time.Time `json:"readyAt,omitzero"`
	ProvenAt time.Time `json:"provenAt,omitzero"`
	Stall    *Stall    `json:"stall,omitempty"`
	// BackSince is when it was rejected. Undone says that none of its pods is left, and that the Deployment is paused.
	BackSince time.Time `json:"backSince,omitzero"`
	Undone    bool      `json:"undone,omitempty"`
}

// Back says that there is a release, and that it has been rejected.
func (r *Release) Back() bool { return r != nil && !r.BackSince.IsZero() }

// LastGood is the version to go back to, or the zero value.
func (r Rollout) LastGood() Revision {
	if len(r.Good) == 0 {
		return Revision{}
	}
	return r.Good[len(r.Good)-1]
}

// StandsStill says that no pod of a template is being started or ended, although old ones are left.
func (r Rollout) StandsStill(template string) bool {
	return r.Release != nil && r.Template == template && !r.Release.Back() && r.Release.Stall == nil && (r.Release.Gate != nil || r.Hold != "")
}

var amount = regexp.MustCompile(`^(\d{1,9}%?)?$`)

// ParseRollout reads such a record.
func ParseRollout(text string) (Rollout, error) {
	var r Rollout
	if err := decode(text, &r, &r.Version); err != nil {
		return Rollout{}, err
	}
	switch u := r.User; {
	case r.Version != version, r.Serial <= 0:
		return Rollout{}, errors.New("it lacks a version or a serial")
	case !amount.MatchString(u.MaxSurge), !amount.MatchString(u.MaxUnavailable), u.MinReady < 0, u.Deadline < 0:
		return Rollout{}, errors.New("its original fields do not fit a Deployment")
	case r.Release != nil && (r.Release.Step < 0 || r.Release.Back() && r.Release.Stall == nil):
		return Rollout{}, errors.New("its release is incomplete")
	}
	return r, nil
}

// Text is the record as it is stored.
func (r Rollout) Text() string {
	r.Version = version
	text, _ := json.Marshal(r) // plain fields: it cannot fail
	return string(text)
}
