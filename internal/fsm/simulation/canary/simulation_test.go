// Package canary drives the decisions of a guarded rollout through random histories, and checks what must hold after each step.
package canary

import (
	"errors"
	"flag"
	"fmt"
	"os"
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
	return strings.NewReplacer("canary.move{", "{", "[]canary.move", "[]move", "canary.", "").Replace(fmt.Sprintf("{%#v, %#v},", h.setup, h.moves))
}

func drawHistory(t *rapid.T) history {
	drawMove := rapid.Custom(func(t *rapid.T) move {
		// rapid favours small numbers, which would favour the first events.
		pick := rapid.Uint32().Draw(t, "event") * 2654435761 >> 8
		return move{events[int(pick)%len(events)].name, rapid.IntRange(0, 11).Draw(t, "arg"), rapid.IntRange(1, 30).Draw(t, "ticks")}
	})
	s := setup{rapid.IntRange(0, len(strategies)-1).Draw(t, "strategy"), rapid.IntRange(0, len(stepLists)-1).Draw(t, "steps"), rapid.Int32Range(1, 24).Draw(t, "replicas"), rapid.Bool().Draw(t, "rollback")}
	first := move{"release", rapid.IntRange(0, 5).Draw(t, "arg"), rapid.IntRange(1, 30).Draw(t, "ticks")}
	return history{s, append([]move{first}, rapid.SliceOfN(drawMove, 0, 8).Draw(t, "moves")...)}
}

func (w *world) do(m move) {
	w.log("event", fmt.Sprint(m.Event, " (", m.Arg, ")"))
	events[slices.IndexFunc(events, func(e event) bool { return e.name == m.Event })].happen(w, m.Arg)
	w.elapse(time.Duration(m.Ticks) * tick)
}

func (h history) play(transcript []string) *world {
	w := newWorld(h.setup, transcript)
	for _, m := range h.moves {
		w.do(m)
	}
	for range 4 {
		w.do(move{Event: "approve", Ticks: 50})
	}
	w.checkEnd()
	w.checkGivenBack(len(h.moves)%2 == 0)
	return w
}

// explain gives a failure with what led up to it.
func (h history) explain() string {
	w := h.play([]string{})
	end := slices.IndexFunc(w.transcript, func(line string) bool { return strings.Contains(line, "FAILS") }) + 1
	return w.failure + "\n" + strings.Join(w.transcript[max(0, end-24):end], "\n")
}

func TestMain(m *testing.M) {
	// Defaults only, since the command line is parsed after this. The fixed seed makes `make test` repeatable; `make soak` draws a new one.
	if err := errors.Join(flag.Set("rapid.checks", "500"), flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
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
		if h.play(nil).failure != "" {
			t.Errorf("%s: %s", name, h.explain())
		}
	}
}

func TestAHoldRunsOutWithoutHandover(t *testing.T) {
	w := newWorld(setup{Steps: 1, Replicas: 8}, nil)
	w.do(move{Event: "release", Ticks: 300})
	if w.setOf(w.template).spec != 2 {
		t.Fatal("it is not at its gate")
	}
	w.awayUntil, w.gated = w.now.Add(24*time.Hour), false
	if w.elapse(2 * time.Hour); w.available(w.setOf(w.template)) != 8 {
		t.Errorf("the rollout has not ended: %+v", w.levers)
	}
}

func TestOnlyAControllerInATightLoopMakesItGiveWay(t *testing.T) {
	for _, c := range []struct {
		writer   string
		gap      time.Duration
		givesWay bool
	}{{"argocd-controller", 4 * time.Second, true}, {"kustomize-controller", 2 * time.Minute, false}, {"kubectl-replace", 4 * time.Second, false}} {
		w := newWorld(setup{Steps: 1, Replicas: 8, RollsBack: true}, nil)
		w.do(move{Event: "release", Arg: 2, Ticks: 15})
		for range 5 {
			w.levers.Paused, w.writer, w.generation = false, c.writer, w.generation+1
			w.elapse(c.gap)
		}
		if w.levers.Paused == c.givesWay || w.failure != "" {
			t.Errorf("%+v: paused is %t. %s", c, w.levers.Paused, w.failure)
		}
	}
}
