package fsm

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	recordVersion = 1
	// maxRecordBytes is ample for the longest names and dozens of images.
	maxRecordBytes = 32 << 10
	// pausedInfix has underscores because no Deployment can be named with one.
	pausedInfix = "_handover-paused_"
)

// ErrNewerRecord marks a record that a later release wrote.
var ErrNewerRecord = errors.New("it has a newer format than this release reads")

var errNoRecord = errors.New("there is none")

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
	Workload    string `json:"workload"`
	From        string `json:"from"`
	To          string `json:"to"`
	N           int32  `json:"n"`
	// Started also tells one handover from another.
	Started time.Time `json:"started"`
	// Outcome is how the handover will end if it goes on as it is.
	Outcome Outcome `json:"outcome"`
	// FromImages are the old slot's images when the direction was set.
	FromImages []string `json:"fromImages,omitempty"`
	// Step counts the steps that the template Tested has passed. Ungated says
	// that none applies, since no release is being tried.
	Step    int32  `json:"step,omitempty"`
	Tested  string `json:"tested,omitempty"`
	Ungated bool   `json:"ungated,omitempty"`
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
	// MaxReplicas is the user's while Cap is in its place.
	MaxReplicas int32 `json:"maxReplicas,omitempty"`
	Cap         int32 `json:"cap,omitempty"`
	// ScaleDown is the user's selectPolicy while scaling down is disabled, and
	// empty if there was no behavior.
	ScaleDown *string `json:"scaleDown,omitempty"`
	// AddedBehavior says that the HPA had no behavior, and has the default one from us.
	AddedBehavior bool `json:"addedBehavior,omitempty"`
	// Idle is the user's idleReplicaCount while it is removed.
	Idle *int32 `json:"idleReplicaCount,omitempty"`
	// Resumed says that the HPA has been handed to the new slot.
	Resumed bool `json:"resumed,omitempty"`
}

// ParseRecord reads a record. Anyone who may edit the object can have written
// it, so the caller must still check that its slots are the workload's.
func ParseRecord(text string) (Record, error) {
	if text == "" {
		return Record{}, errNoRecord
	}
	if len(text) > maxRecordBytes {
		return Record{}, fmt.Errorf("it is longer than %d bytes", maxRecordBytes)
	}
	var r Record
	switch err := json.Unmarshal([]byte(text), &r); {
	case r.Version > recordVersion:
		// A later format may give the other fields other types.
		return Record{}, ErrNewerRecord
	case err != nil:
		return Record{}, fmt.Errorf("it is not a record: %w", err)
	case r.Version != recordVersion, r.Coordinator == "", r.Started.IsZero():
		return Record{}, errors.New("it lacks a version, a coordinator or a start time")
	case r.From == "" || r.To == "" || r.From == r.To:
		return Record{}, errors.New("it does not name two slots")
	case r.N < 0 || r.N > maxReplicas || r.Step < 0:
		return Record{}, fmt.Errorf("its count of %d is out of range", r.N)
	case !slices.Contains([]Outcome{Completed, Reversed, RolledBack, Aborted}, r.Outcome):
		return Record{}, errors.New("its outcome is unknown")
	case r.Undo != nil && r.Undo.ScaleDown != nil && !slices.Contains([]string{"", scaleDownDefault, "Min", scaleDownDisabled}, *r.Undo.ScaleDown):
		return Record{}, errors.New("its scale-down policy is unknown")
	case r.Undo != nil && (r.Undo.MinReplicas < 0 || r.Undo.Floor < 0 || r.Undo.Idle != nil && *r.Undo.Idle < 0 || r.Undo.Target != r.From && r.Undo.Target != r.To):
		return Record{}, errors.New("its original fields do not fit its slots")
	}
	return r, nil
}

type parsed struct {
	text   string
	record Record
	err    error
}

// recent has the last texts that were parsed, by hash. A pass asks for each
// record many times, and the next pass mostly sees the same ones.
var (
	recent     [256]atomic.Pointer[parsed]
	recentSeed = maphash.MakeSeed()
)

// parse is ParseRecord for callers that change nothing that the record points to.
func parse(text string) (Record, error) {
	if text == "" || len(text) > maxRecordBytes {
		return ParseRecord(text)
	}
	place := &recent[maphash.String(recentSeed, text)%uint64(len(recent))]
	known := place.Load()
	if known == nil || known.text != text {
		known = &parsed{text: text}
		known.record, known.err = ParseRecord(text)
		place.Store(known)
	}
	return known.record, known.err
}

func (r Record) text() string {
	r.Version = recordVersion
	text, _ := json.Marshal(r) // plain fields: it cannot fail
	return string(text)
}

// back says that the replicas are returning to where they came from.
func (p Plan) back() bool { return p.Outcome != Completed }

// SlotOf returns the Deployment behind an HPA's target, and whether the target
// is a pause of ours. A paused HPA thus says where it belongs even when its
// record is gone.
func SlotOf(target string) (slot string, paused bool) {
	slot, _, paused = strings.Cut(target, pausedInfix)
	return slot, paused
}

// PausedTarget is the reverse of SlotOf. The token must be new for each pause,
// so that the HPA controller's report on an earlier one cannot confirm it.
func PausedTarget(slot, token string) string { return slot + pausedInfix + token }
