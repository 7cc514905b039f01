package driver

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

var (
	grow   = machine.Action{Object: machine.Object{Name: "grow"}, Scale: &machine.Scale{From: 1, To: 2}}
	shrink = machine.Action{Object: machine.Object{Name: "shrink"}, Scale: &machine.Scale{From: 2, To: 1}}
	resume = machine.Action{Object: machine.Object{Name: "resume", UID: "hpa"}, Patch: &machine.Patch{Target: "blue"}}

	errWrite = errors.New("the write failed")
	errOther = errors.New("something else failed")
)

// script is a cluster and a machine with no part of a handover, which note what the driver asks of them.
type script struct {
	// plans and answers are used up in order. Then there is nothing to write, and all is accepted.
	plans   [][]machine.Action
	answers []Answer
	// prepare gives the first plan a preparation, and retry is its Retry.
	prepare, retry     bool
	readErr, decideErr error

	calls   []string
	learned int
}

func (s *script) note(call string) { s.calls = append(s.calls, call) }

func (s *script) Read(_ context.Context, listPods bool) (struct{}, bool, error) {
	s.note(map[bool]string{false: "read", true: "list"}[listPods])
	return struct{}{}, !listPods, s.readErr
}

func (s *script) Apply(_ context.Context, a machine.Action) (Answer, error) {
	s.note(a.Object.Name)
	answer := Accepted
	if len(s.answers) > 0 {
		answer, s.answers = s.answers[0], s.answers[1:]
	}
	if answer != Accepted {
		return answer, errWrite
	}
	return answer, nil
}

func (s *script) Decide(struct{}) (plan Plan, err error) {
	if len(s.plans) > 0 {
		plan.Actions, s.plans = s.plans[0], s.plans[1:]
	}
	if s.prepare {
		s.prepare, plan.First = false, &Preparation{Retry: s.retry, Apply: func(ctx context.Context) (Answer, error) {
			return s.Apply(ctx, machine.Action{Object: machine.Object{Name: "prepare"}})
		}}
	}
	return plan, s.decideErr
}

func (s *script) Save()         { s.note("save") }
func (s *script) Learn(Attempt) { s.learned++ }

func (s *script) run(ctx context.Context, writer *Writer) (calls string, err error) {
	s.calls = nil
	d := Driver[struct{}]{Cluster: s, Machine: s, Writer: writer}
	err = d.Run(ctx)
	return strings.Join(s.calls, " "), err
}

func TestRun(t *testing.T) {
	type plans = [][]machine.Action
	both := plans{{shrink, resume}}
	for name, c := range map[string]struct {
		script script
		want   string
		err    error
	}{
		"it saves before a write, and reads after it": {script{plans: plans{{resume}}}, "read save resume read save", nil},
		"one read is good for one write":              {script{plans: both}, "read save shrink read save", nil},
		"a lone count ends the turn":                  {script{plans: plans{{shrink}}}, "read save shrink", nil},

		"growth waits for a list of pods":       {script{plans: plans{{grow}, {grow}}}, "read list save grow", nil},
		"the list can call growth off":          {script{plans: plans{{grow}}}, "read list save", nil},
		"growth that is left asks for the list": {script{plans: plans{{resume, grow}, {resume, grow}, {grow}}}, "read list save resume list save grow", nil},
		"growth that is done does not":          {script{plans: plans{{grow, resume}, {grow, resume}}}, "read list save grow read save", nil},

		"a denial holds up no other write": {script{plans: both, answers: []Answer{Denied}}, "read save shrink resume read save", nil},
		"all are denied":                   {script{plans: both, answers: []Answer{Denied, Denied}}, "read save shrink resume", errWrite},
		"a conflict needs a new read":      {script{plans: both, answers: []Answer{Outdated}}, "read save shrink", errWrite},
		"so does a lost answer":            {script{plans: both, answers: []Answer{Unknown}}, "read save shrink", errWrite},

		"a failed read saves nothing":     {script{plans: both, readErr: errOther}, "read", errOther},
		"a failed decision saves nothing": {script{plans: both, decideErr: errOther}, "read", errOther},
		"a turn has an end":               {script{plans: slices.Repeat(plans{{resume}}, 99)}, strings.TrimSpace(strings.Repeat("read save resume ", readsPerRun)), ErrMoreToDo},

		"a preparation goes first":         {script{plans: both, prepare: true}, "read save prepare read save", nil},
		"its denial holds up nothing":      {script{plans: plans{{shrink}}, prepare: true, answers: []Answer{Denied}}, "read save prepare shrink", nil},
		"its denial alone is an error":     {script{prepare: true, answers: []Answer{Denied}}, "read save prepare", errWrite},
		"its lost answer needs a new read": {script{plans: both, prepare: true, answers: []Answer{Unknown}}, "read save prepare", errWrite},
		"but only the first time":          {script{plans: plans{{shrink}}, prepare: true, retry: true, answers: []Answer{Unknown}}, "read save prepare shrink", nil},
	} {
		if got, err := c.script.run(t.Context(), &Writer{}); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %q and %v, want %q and %v", name, got, err, c.want, c.err)
		}
	}
}

func TestOnlyAnUnansweredWriteGoesLast(t *testing.T) {
	for answer, want := range map[Answer]string{Unknown: "read save resume read save", Outdated: "read save shrink read save"} {
		var writer Writer
		s := script{plans: [][]machine.Action{{shrink, resume}, {shrink, resume}}, answers: []Answer{answer}}
		if _, err := s.run(t.Context(), &writer); err == nil {
			t.Fatal("the first write did not fail")
		}
		if got, _ := s.run(t.Context(), &writer); got != want || s.learned != 2 {
			t.Errorf("after answer %d: got %q and learned of %d writes, want %q and 2", answer, got, s.learned, want)
		}
	}
}

func TestADenialShowsUntilAWriteIsAccepted(t *testing.T) {
	var writer Writer
	s := script{answers: []Answer{Denied, Outdated, Accepted}}
	for i, want := range []string{errWrite.Error(), errWrite.Error(), ""} {
		writer.Write(t.Context(), &s, []machine.Action{resume}, s.Learn)
		autoscalers := []autoscaler.Autoscaler{{Object: resume.Object}, {}}
		if writer.AddDenials(autoscalers); autoscalers[0].Denial != want || autoscalers[1].Denial != "" {
			t.Errorf("after write %d the denials are %q and %q, want %q and none", i, autoscalers[0].Denial, autoscalers[1].Denial, want)
		}
	}
}
