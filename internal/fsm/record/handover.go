// Package record has the formats of what Handover keeps in annotations: the records from which any copy
// can give an autoscaler back, pauses by hand, rejections, and the history of a workload.
package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/replicas"
)

const (
	version = 1
	// maxBytes is ample for the longest names and dozens of images.
	maxBytes = 32 << 10
	// pausedInfix has underscores because no Deployment can be named with one.
	pausedInfix = "_handover-paused_"
)

// The values of an HPA's selectPolicy that are set or restored.
const (
	PolicyDisabled = "Disabled"
	PolicyDefault  = "Max"
)

// ErrNewer marks a record that a later release wrote.
var ErrNewer = errors.New("it has a newer format than this release reads")

var errNone = errors.New("there is none")

// Outcome is how a handover ends.
type Outcome string

// The outcomes that a record can have.
const (
	Completed  Outcome = "completed"
	Reversed   Outcome = "reversed"
	RolledBack Outcome = "rolled_back"
	Aborted    Outcome = "aborted"
)

// Restored is the outcome of a handover that was ended where it stood. No record has it.
const Restored Outcome = "restored"

// Record is the undo record in the cluster. It lets a copy with no store
// finish or undo the handover. The JSON names are a stored format.
type Record struct {
	Version int `json:"version"`
	Plan
	// Undo is absent where the record is on a Deployment.
	Undo *Undo `json:"undo,omitempty"`
}

// Plan is the part of the record that all objects of a workload share.
type Plan struct {
	Coordinator string `json:"coordinator"`
	// Lease is the namespace of that coordinator's Lease, if it has one.
	Lease    string `json:"lease,omitempty"`
	Workload string `json:"workload"`
	From     string `json:"from"`
	To       string `json:"to"`
	// N is the number of replicas to move. It rises with the load.
	N int32 `json:"n"`
	// Started also tells one handover from another.
	Started time.Time `json:"started"`
	// Outcome is how the handover will end if it goes on as it is.
	Outcome Outcome `json:"outcome"`
	// FromImages are the old slot's images when the direction was set.
	FromImages []string `json:"fromImages,omitempty"`
	// Fallback is the fingerprint of the old slot's template, if that served and the replicas may return to it after they have all moved.
	Fallback string `json:"fallback,omitempty"`
	// NoSettle says that the workload ends with this handover, so that no raised minimum may outlast it.
	NoSettle bool `json:"noSettle,omitempty"`
	// Step counts the steps that the template Tested has passed. Ungated says
	// that none applies, since no release is being tried.
	Step    int32  `json:"step,omitempty"`
	Tested  string `json:"tested,omitempty"`
	Ungated bool   `json:"ungated,omitempty"`
	// Stalled is the reason of its stall, while there is one. Cause and Detail outlast it.
	Stalled string `json:"stalled,omitempty"`
	Cause   string `json:"cause,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// Asked is the time of the statement that gave it its direction, if one did.
	Asked time.Time `json:"asked,omitzero"`
	// Revision rises with each change, for a crash between two HPAs' writes.
	Revision int32 `json:"revision"`
}

// Undo says how to give one HPA back.
type Undo struct {
	// Target and MinReplicas are as the user wrote them.
	Target      string `json:"target"`
	MinReplicas int32  `json:"minReplicas"`
	MinUnset    bool   `json:"minUnset,omitempty"`
	// Aim and Floor are what we set. A field that differs from them has been
	// edited since, and then the edit is what the user last wrote.
	Aim   string `json:"aim"`
	Floor int32  `json:"floor,omitempty"`
	// MaxReplicas is the user's while Cap is in its place. Only earlier releases wrote them: see earlier.go.
	MaxReplicas int32 `json:"maxReplicas,omitempty"`
	Cap         int32 `json:"cap,omitempty"`
	// ScaleDown is the user's selectPolicy while scaling down is disabled, and
	// empty if there was no behavior.
	ScaleDown *string `json:"scaleDown,omitempty"`
	// ScaleUp is the same for scaling up.
	ScaleUp *string `json:"scaleUp,omitempty"`
	// ByHand says, in a handover's record, that those two are disabled only for a pause by hand.
	ByHand bool `json:"byHand,omitempty"`
	// Protection is the claim that a protection has beside a handover which has given the autoscaler back.
	Protection *Protection `json:"protection,omitempty"`
	// Marked says that the HPA's status has been marked since this freeze began.
	Marked bool `json:"marked,omitempty"`
	// AddedBehavior says that the HPA had no behavior, and has the default one from us.
	AddedBehavior bool `json:"addedBehavior,omitempty"`
	// Idle is the user's idleReplicaCount while it is removed.
	Idle *int32 `json:"idleReplicaCount,omitempty"`
	// Resumed says that the HPA has been handed to the new slot.
	Resumed bool `json:"resumed,omitempty"`
}

// Protection is a protection's claim. One that no longer freezes keeps a behavior, and its floor.
type Protection struct {
	Frozen bool  `json:"frozen,omitempty"`
	Floor  int32 `json:"floor,omitempty"`
}

// Pauses says that a handover with this record has frozen the HPA to move its replicas.
func (u *Undo) Pauses() bool { return u != nil && u.ScaleUp != nil && !u.ByHand && u.Protection == nil }

// Parse reads a record.
func Parse(text string) (Record, error) {
	var r Record
	if err := decode(text, &r, &r.Version); err != nil {
		return Record{}, err
	}
	if err := r.check(); err != nil {
		return Record{}, err
	}
	return r, nil
}

func decode[T Record | Freeze | Rollout](text string, record *T, itsVersion *int) error {
	if text == "" {
		return errNone
	}
	if len(text) > maxBytes {
		return fmt.Errorf("it is longer than %d bytes", maxBytes)
	}
	switch err := json.Unmarshal([]byte(text), record); {
	case *itsVersion > version:
		// A later format may give the other fields other types.
		return ErrNewer
	case err != nil:
		return fmt.Errorf("it is not a record: %w", err)
	}
	return nil
}

func (r Record) check() error {
	switch {
	case r.Version != version, r.Coordinator == "", r.Started.IsZero():
		return errors.New("it lacks a version, a coordinator or a start time")
	case r.From == "", r.To == "", r.From == r.To:
		return errors.New("it does not name two slots")
	case r.N < 0, r.N > replicas.Most, r.Step < 0:
		return fmt.Errorf("its count of %d is out of range", r.N)
	case !slices.Contains([]Outcome{Completed, Reversed, RolledBack, Aborted}, r.Outcome):
		return errors.New("its outcome is unknown")
	case r.Undo == nil:
		return nil
	case r.Undo.Target != r.From && r.Undo.Target != r.To:
		return errors.New("its original fields do not fit its slots")
	}
	return r.Undo.check()
}

func (u Undo) check() error {
	unknown := func(policy *string) bool {
		return policy != nil && !slices.Contains([]string{"", PolicyDefault, "Min", PolicyDisabled}, *policy)
	}
	switch {
	case unknown(u.ScaleDown), unknown(u.ScaleUp):
		return errors.New("its scaling policy is unknown")
	case u.MinReplicas < 0, u.Floor < 0, u.Idle != nil && *u.Idle < 0:
		return errors.New("its original fields do not fit an autoscaler")
	}
	return nil
}

// Text is the record as it is stored. A Deployment's has no Undo.
func Text(plan Plan, u *Undo) string {
	text, _ := json.Marshal(Record{Version: version, Plan: plan, Undo: u}) // plain fields: it cannot fail
	return string(text)
}

// SlotOf returns the Deployment behind a target, and whether the target is a pause.
func SlotOf(target string) (slot string, paused bool) {
	slot, _, paused = strings.Cut(target, pausedInfix)
	return slot, paused
}

// PausedTarget is the reverse of SlotOf.
func PausedTarget(slot, token string) string { return slot + pausedInfix + token }
