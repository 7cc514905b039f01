package simulation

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

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// move is an event, and then some steps of whoever is chosen at random.
type move struct {
	Event      string
	Arg, Steps int
}

func drawSetup(t *rapid.T) setup {
	s := setup{
		Layout: layout(rapid.IntRange(0, 2).Draw(t, "layout")), Naming: naming(rapid.IntRange(0, 4).Draw(t, "naming")),
		Replicas:    rapid.Int32Range(1, 8).Draw(t, "replicas"),
		Surge:       rapid.SampledFrom([]int32{25, 100, 1, 2, 0}).Draw(t, "surge"),
		Unavailable: rapid.SampledFrom([]int32{0, 0, 1, 2}).Draw(t, "unavailable"),
		DrainStep:   rapid.Int32Range(0, 2).Draw(t, "drainStep"),
		RollBack:    rapid.Bool().Draw(t, "rollBack"), NoSettle: rapid.Bool().Draw(t, "noSettle"), Seed: rapid.Uint64().Draw(t, "seed"),
	}
	s.SurgePercent = s.Surge >= 25
	rarely := rapid.SampledFrom([]bool{false, false, true})
	s.ScaleUpOnly, s.Steps, s.ScaledObjects = !rarely.Draw(t, "paused"), rarely.Draw(t, "steps"), rarely.Draw(t, "scaledObjects")
	s.Service = s.Naming < stallingOperator && rarely.Draw(t, "service")
	s.WarmUp = rarely.Draw(t, "warmUp")
	s.Protect = !s.ScaledObjects && rarely.Draw(t, "protect")
	s.Behavior = rapid.IntRange(0, len(behaviors)-1).Draw(t, "behavior")
	return s
}

var eventsByName, drawMove = func() (map[string]event, *rapid.Generator[move]) {
	byName := map[string]event{}
	var weighted []string
	for _, e := range events {
		byName[e.name] = e
		for range e.weight {
			weighted = append(weighted, e.name)
		}
	}
	return byName, rapid.Custom(func(t *rapid.T) move {
		// rapid favours small numbers, which would favour the first events.
		pick := rapid.Uint32().Draw(t, "event") * 2654435761 >> 8
		return move{weighted[int(pick)%len(weighted)], rapid.IntRange(0, 11).Draw(t, "arg"), rapid.IntRange(0, 80).Draw(t, "steps")}
	})
}()

func (w *world) do(m move) {
	e, known := eventsByName[m.Event]
	if !known {
		w.fail("the history", "no event is named "+m.Event)
		return
	}
	w.oracle.disturbed = true
	w.log("event", fmt.Sprint(m.Event, " (", m.Arg, ")"))
	w.oracle.movedAt = w.now
	e.happen(w, m.Arg)
	if w.reverter != nil {
		w.reverter()
	}
	for i := 0; i < m.Steps && w.failure == ""; i++ {
		w.step()
	}
}

// play runs a history, then leaves its faults in place for a while, then ends
// them. Every history must come to rest.
func play(s setup, moves []move, transcript *strings.Builder) *world {
	w := newWorld(s, transcript)
	for _, m := range moves {
		w.do(m)
	}
	w.log("time", "passes with the faults in place")
	w.elapse(deadline + settle)
	w.autoscalingIsLive()
	if w.reverter != nil {
		w.noFights()
	}
	w.heal()
	if phase := w.copy.state.Phase; phase != machine.Steady && !w.unlabelled {
		w.fail("every run ends", fmt.Sprintf("%s at the end: %+v", phase, w.copy.state.Stall))
	}
	w.autoscalingCameBack()
	w.statusIsTrue()
	w.quiet()
	return w
}

func TestMain(m *testing.M) {
	// Defaults only, since the command line is parsed after this. The fixed seed
	// makes `make test` repeatable; `make soak` draws a new one.
	if err := errors.Join(flag.Set("rapid.checks", "1000"), flag.Set("rapid.seed", "1")); err != nil {
		panic(err)
	}
	debug.SetGCPercent(1000)
	os.Exit(m.Run())
}

func TestHistories(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSetup(t)
		first := move{Event: "release", Steps: rapid.IntRange(0, 120).Draw(t, "steps")}
		moves := append([]move{first}, rapid.SliceOfN(drawMove, 1, 12).Draw(t, "moves")...)
		if w := play(s, moves, nil); w.failure != "" {
			var transcript strings.Builder
			play(s, moves, &transcript)
			t.Fatalf("%s\n\nTo replay it, add to regressions, under a name that says what it guards:\n%#v\n\n%s", w.failure, history{s, moves}, abridged(transcript.String()))
		}
	})
}

// history can be pasted from a failure into regressions.
type history struct {
	setup setup
	moves []move
}

func (h history) GoString() string {
	return strings.NewReplacer("simulation.move{", "{", "[]simulation.move", "[]move", "simulation.", "").Replace(fmt.Sprintf("{%#v, %#v},", h.setup, h.moves))
}

// abridged keeps the start of a transcript, and what led up to its failure.
func abridged(transcript string) string {
	const head, tail = 4, 22
	if at := strings.Index(transcript, " BROKEN "); at >= 0 {
		transcript = transcript[:at+strings.IndexByte(transcript[at:], '\n')]
	}
	// A fight says the same over and over.
	seen := map[string]int{}
	lines := slices.DeleteFunc(strings.Split(transcript, "\n"), func(line string) bool {
		what, _, _ := strings.Cut(line[min(len(line), len(time.TimeOnly)):], "|")
		seen[what]++
		return seen[what] > 3
	})
	if len(lines) > head+tail {
		lines = append(append(lines[:head:head], "..."), lines[len(lines)-tail:]...)
	}
	return strings.Join(lines, "\n")
}

func TestRegressions(t *testing.T) {
	for name, h := range regressions {
		t.Run(name, func(t *testing.T) {
			var transcript strings.Builder
			if w := play(h.setup, h.moves, &transcript); w.failure != "" {
				t.Errorf("%s\n%s", w.failure, abridged(transcript.String()))
			}
		})
	}
}
