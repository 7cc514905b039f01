package record_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/handover-dev/handover/internal/fsm/record"
)

// recordV1 is a record as format version 1 writes it. Every later release must read it whole.
const recordV1 = `{"version":1,"coordinator":"handover","workload":"web","from":"blue","to":"green","n":6,` +
	`"started":"2030-01-01T00:00:00Z","outcome":"completed","fromImages":["shop:v1"],"revision":2,` +
	`"step":1,"tested":"t","ungated":true,"undo":{"target":"blue","minReplicas":2,"minUnset":true,"aim":"green","floor":6,` +
	`"maxReplicas":10,"cap":8,"scaleDown":"Max","resumed":true}}`

func TestRecordVersion1OpensWhole(t *testing.T) {
	got, err := record.Parse(recordV1)
	want := record.Record{
		Version: 1,
		Plan: record.Plan{
			Coordinator: "handover", Workload: "web", From: "blue", To: "green", N: 6,
			Started: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Outcome: record.Completed, FromImages: []string{"shop:v1"}, Revision: 2,
			Step: 1, Tested: "t", Ungated: true,
		},
		Undo: &record.Undo{Target: "blue", MinReplicas: 2, Aim: "green", Floor: 6, Resumed: true, MinUnset: true, MaxReplicas: 10, Cap: 8, ScaleDown: new("Max")},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, difference:\n%s", err, diff)
	}
}

func TestBadRecordsAreRefused(t *testing.T) {
	edit := func(old, now string) string { return strings.Replace(recordV1, old, now, 1) }
	for name, c := range map[string]struct{ text, cause string }{
		"cut short":       {recordV1[:40], "not a record"},
		"no version":      {edit(`"version":1,`, ""), "lacks a version"},
		"one slot twice":  {edit(`"to":"green"`, `"to":"blue"`), "two slots"},
		"negative count":  {edit(`"n":6`, `"n":-1`), "out of range"},
		"huge count":      {edit(`"n":6`, `"n":2000000000`), "out of range"},
		"foreign target":  {edit(`"target":"blue"`, `"target":"payments"`), "do not fit"},
		"unknown outcome": {edit("completed", "exploded"), "outcome"},
		"oversized":       {recordV1 + strings.Repeat(" ", 1<<20), "longer than"},
		"deeply nested":   {strings.Repeat("[", 30000), "not a record"},
	} {
		if _, err := record.Parse(c.text); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v, want %q", name, err, c.cause)
		}
	}
	if _, err := record.Parse(`{"version":2,"n":"six"}`); !errors.Is(err, record.ErrNewer) {
		t.Errorf("a later format: got %v", err)
	}
}
