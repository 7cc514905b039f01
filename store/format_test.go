package store

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
)

// fullChange is what testdata/v1.db.gz holds: every field of version 1, each with its own value.
func fullChange() Change {
	at := func(second int) time.Time { return time.Date(2026, 3, 4, 5, 6, second, 789_000_000, time.UTC) }
	return Change{
		Key: "shop/web",
		State: &machine.State{
			Phase: machine.Stalled, Since: at(1), Slots: [2]string{"blue", "green"}, UIDs: [2]string{"uid-blue", "uid-green"},
			Images: [2][]string{{"shop:1", "proxy:1"}, {"shop:2"}}, Active: "green",
			Due: &machine.DueHandover{To: "green", Cause: "a release", ByImage: true}, Ambiguity: "a doubt", AwaitsReplicaSets: true,
			Rejected: &record.Rejection{Slot: "green", Template: "abc"}, Request: "continue 1",
			Handover: &machine.Handover{
				Plan: record.Plan{
					Coordinator: "handover", Workload: "web", From: "blue", To: "green", N: 6,
					Started: at(2), Outcome: record.Completed, FromImages: []string{"shop:1"}, Revision: 3,
					Step: 1, Tested: "def", Ungated: true,
				},
				Recorded: true, Filled: true, Finishing: true, ZeroAt: at(3), NoSurge: true,
				PauseProof:    machine.PauseProof{PauseProven: true, SeenAt: at(14)},
				ServiceSwitch: machine.ServiceSwitch{SwitchedAt: at(15), Switched: true},
				LoadCounts:    machine.LoadCounts{Uncapped: 9, SharedLoad: 2, SharedWith: "blue"},
				Progress:      steps.Progress{PodLosses: 1, Gate: &steps.Gate{Since: at(16), Share: 2, Approved: true, Awaits: "a check"}},
				Standstill:    &machine.Standstill{HealthySlot: "blue", Since: at(4), Floor: 4, OtherCount: 5},
				Best:          machine.BestCounts{NewSpec: 5, NewAvailable: 4, OldSpec: 3, OldPods: 7, Fingerprint: "terms"}, Retries: 8,
				LastCounts: map[string]int32{"blue": 3, "green": 5},
				Undos: map[string]record.Undo{"uid-hpa": {
					Target: "blue", MinReplicas: 2, MinUnset: true, Aim: "green", Floor: 6, MaxReplicas: 10, Cap: 8, ScaleDown: new("Max"), Resumed: true,
				}},
			},
			Stall:   &machine.Stall{Reason: machine.PodsNotReady, Message: "a message", Next: "a step", Since: at(5), Blocked: true},
			Reverts: machine.Tries{Count: 2, Last: at(6)}, Nudges: machine.Tries{Count: 1, Last: at(7)},
			LastProgress: at(8), PausedSince: at(9),
			Last: &record.Ending{Outcome: record.RolledBack, To: "blue", Started: at(10), Ended: at(11)},
		},
		Transitions: []machine.Transition{
			{At: at(12), From: machine.Steady, To: machine.Pausing, Cause: "a release", N: 6},
			{At: at(13), From: machine.Pausing, To: machine.Stalled, Cause: "a stall", N: 6, Counts: [2]machine.Count{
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
	same(t, "states", s.states, map[string]machine.State{want.Key: *want.State})
	same(t, "history", s.history(t, want.Key), want.Transitions)
	must(t, s.Save(numbered(want.Key, 1)))
	same(t, "history after a save", s.history(t, want.Key), append(want.Transitions, machine.Transition{N: 1}))
}
