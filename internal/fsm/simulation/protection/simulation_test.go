package protection

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// move is an event, and then some ticks.
type move struct {
	Event      string
	Arg, Ticks int
}

// history can be pasted from a failure into regressions.
type history struct {
	setup setup
	moves []move
}

func (h history) GoString() string {
	return strings.NewReplacer("protection.move{", "{", "[]protection.move", "[]move", "protection.", "").Replace(fmt.Sprintf("{%#v, %#v},", h.setup, h.moves))
}

func drawHistory(t *rapid.T) history {
	var weighted []string
	for _, e := range events {
		weighted = append(weighted, slices.Repeat([]string{e.name}, e.weight)...)
	}
	drawMove := rapid.Custom(func(t *rapid.T) move {
		// rapid favours small numbers, which would favour the first events.
		pick := rapid.Uint32().Draw(t, "event") * 2654435761 >> 8
		return move{weighted[int(pick)%len(weighted)], rapid.IntRange(0, 11).Draw(t, "arg"), rapid.IntRange(0, 40).Draw(t, "ticks")}
	})
	s := setup{
		Spec: rapid.IntRange(0, len(specs)-1).Draw(t, "spec"), Replicas: rapid.Int32Range(2, mostLoad).Draw(t, "replicas"),
		Protect: rapid.IntRange(0, 7).Draw(t, "protect") < 7,
	}
	first := move{Event: "release", Ticks: rapid.IntRange(0, 30).Draw(t, "ticks")}
	return history{s, append([]move{first}, rapid.SliceOfN(drawMove, 1, 12).Draw(t, "moves")...)}
}

func (w *world) do(m move) {
	i := slices.IndexFunc(events, func(e event) bool { return e.name == m.Event })
	if i < 0 {
		w.fail("the history", "no event is named "+m.Event)
		return
	}
	w.log("event", fmt.Sprint(m.Event, " (", m.Arg, ")"))
	w.oracle.writes = nil
	events[i].happen(w, m.Arg)
	w.elapse(time.Duration(m.Ticks) * tick)
}

// play runs a history, then leaves its faults in place for a while, then ends them. Every history must come to rest.
func (h history) play(transcript []string) *world {
	w := newWorld(h.setup, transcript)
	for _, m := range h.moves {
		w.do(m)
	}
	w.elapse(fightMemory + deadline)
	w.log("time", "ends the faults")
	if w.reverter != nil {
		w.oracle.edits, w.oracle.editedAt = editsOfAFight, w.now
	}
	w.reverter, w.refuses, w.mishaps, w.blind, w.oracle.writes = nil, nil, nil, false, nil
	if w.target != nil {
		w.target.release = healthy
	}
	w.elapse(2 * fightMemory)
	w.asWritten()
	w.quiet()
	return w
}

// explain gives a failure with what led up to it.
func (h history) explain() string {
	const tail = 30
	w := h.play([]string{})
	return w.failure + "\n" + strings.Join(w.transcript[max(0, len(w.transcript)-tail):], "\n")
}

func TestMain(m *testing.M) {
	// Defaults only, since the command line is parsed after this. The fixed seed
	// makes `make test` repeatable; `make soak` draws a new one.
	if err := errors.Join(flag.Set("rapid.checks", "2000"), flag.Set("rapid.seed", "1")); err != nil {
		panic(err)
	}
	debug.SetGCPercent(1000)
	os.Exit(m.Run())
}

func TestHistories(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if h := drawHistory(t); h.play(nil).failure != "" {
			t.Fatalf("%s\n\nTo replay it, add to regressions, under a name that says what it guards:\n%#v", h.explain(), h)
		}
	})
}

func TestRegressions(t *testing.T) {
	for name, h := range regressions {
		t.Run(name, func(t *testing.T) {
			if h.play(nil).failure != "" {
				t.Error(h.explain())
			}
		})
	}
}
