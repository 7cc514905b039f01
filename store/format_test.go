package store

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"
	"time"

	"github.com/handover-dev/handover/fsm"
)

// fullChange is what testdata/v1.db.gz holds: every field of version 1, each with its own value.
func fullChange() Change {
	at := func(second int) time.Time { return time.Date(2026, 3, 4, 5, 6, second, 789_000_000, time.UTC) }
	return Change{
		Key: "shop/web",
		State: &fsm.State{
			Phase: fsm.Stalled, Since: at(1), Slots: [2]string{"blue", "green"}, UIDs: [2]string{"uid-blue", "uid-green"},
			Images: [2][]string{{"shop:1", "proxy:1"}, {"shop:2"}}, Active: "green",
			Wanted: &fsm.Wish{To: "green", Cause: "a release", ByImage: true}, Doubt: "a doubt", Unchecked: true,
			Refused: &fsm.Refusal{Slot: "green", Template: "abc"}, Request: "continue 1",
			Handover: &fsm.Handover{
				Plan: fsm.Plan{
					Coordinator: "handover", Workload: "web", From: "blue", To: "green", N: 6,
					Started: at(2), Outcome: fsm.Completed, FromImages: []string{"shop:1"}, Revision: 3,
					Step: 1, Tested: "def", Ungated: true,
				},
				Recorded: true, Filled: true, Finishing: true, ZeroAt: at(3), NoSurge: true,
				PauseProof:    fsm.PauseProof{Quiet: true, SeenAt: at(14)},
				ServiceSwitch: fsm.ServiceSwitch{SwitchedAt: at(15), Switched: true},
				LoadCounts:    fsm.LoadCounts{Uncapped: 9, Carried: 2, CarriedFor: "blue"},
				Progress:      fsm.Progress{Lapses: 1, Gate: &fsm.Gate{Since: at(16), Share: 2, Approved: true, Awaits: "a check"}},
				Park:          &fsm.Park{Side: "blue", Since: at(4), Floor: 4, Twin: 5},
				Best:          fsm.Marks{NewSpec: 5, NewAvailable: 4, OldSpec: 3, OldPods: 7, Terms: "terms"}, Retries: 8,
				Left: map[string]int32{"blue": 3, "green": 5},
				Undos: map[string]fsm.Undo{"uid-hpa": {
					Target: "blue", MinReplicas: 2, MinUnset: true, Aim: "green", Floor: 6, MaxReplicas: 10, Cap: 8, ScaleDown: new("Max"), Resumed: true,
				}},
			},
			Stall: &fsm.Stall{Reason: fsm.PodsNotReady, Message: "a message", Next: "a step", Since: at(5), Blocked: true},
			Fight: fsm.Tries{Count: 2, Last: at(6)}, Nudges: fsm.Tries{Count: 1, Last: at(7)},
			LastProgress: at(8), PausedSince: at(9),
			Last: &fsm.Ending{Outcome: fsm.RolledBack, To: "blue", Started: at(10), Ended: at(11)},
		},
		Transitions: []fsm.Transition{
			{At: at(12), From: fsm.Steady, To: fsm.Pausing, Cause: "a release", N: 6},
			{At: at(13), From: fsm.Pausing, To: fsm.Stalled, Cause: "a stall", N: 6, Counts: [2]fsm.Count{
				{Slot: "blue", Desired: 3, Available: 2}, {Slot: "green", Desired: 5, Available: 4},
			}},
		},
	}
}

// The fixture is never written again: a new format gets a new one beside it.
func TestVersion1OpensWhole(t *testing.T) {
	packed, err := gzip.NewReader(bytes.NewReader(read(t, "testdata/v1.db.gz")))
	must(t, err)
	data, err := io.ReadAll(packed)
	must(t, err)
	s, want := openData(t, data), fullChange()
	same(t, "states", s.states, map[string]fsm.State{want.Key: *want.State})
	same(t, "history", s.history(t, want.Key), want.Transitions)
	must(t, s.Save(numbered(want.Key, 1)))
	same(t, "history after a save", s.history(t, want.Key), append(want.Transitions, fsm.Transition{N: 1}))
}
