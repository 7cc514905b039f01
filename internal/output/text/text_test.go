package text

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/output/status/statustest"
)

var noon, steady, moving, stalled, held = statustest.Noon, statustest.Steady, statustest.Moving, statustest.Stalled, statustest.Held

func TestRenderStatus(t *testing.T) {
	for name, c := range map[string]struct {
		workload status.Workload
		want     string
	}{
		"at rest": {steady(), `
NAMESPACE  WORKLOAD  PHASE   FOR  AVAILABLE (*=ACTIVE)  AUTOSCALING
shop       web       Steady  90s  blue* 4/4, green 0/0  2-9 on blue
`},
		"stalled in flight": {steady(moving, stalled), `
NAMESPACE  WORKLOAD  PHASE                   FOR  AVAILABLE (*=ACTIVE)  AUTOSCALING
shop       web       Stalled (PodsNotReady)  90s  blue 3/3, green* 1/2  PAUSED for 5s

shop/web: moving 4 replicas from blue to green
  blue   [###x]  3/3 available, 1 terminating  shop:1
  green  [#+..]  1/2 available                 shop:2
  Stalled: green is not ready
  Next: look at it
`},
		"held": {steady(held), `
NAMESPACE  WORKLOAD  PHASE  FOR  AVAILABLE (*=ACTIVE)  AUTOSCALING
shop       web       Held   90s  blue* 4/4, green 0/0  2-9 on blue

shop/web:
  blue   [####]  4/4 available  shop:1
  green  [....]  at zero        shop:2
  On hold: incident
  Next: handover continue web -n shop
`},
	} {
		if got := "\n" + Status(status.List{Workloads: []status.Workload{c.workload}}, noon, false); got != c.want {
			t.Errorf("%s: got%s\nwant%s", name, got, c.want)
		}
	}
}

func TestSlotsKeepTheirWholeNames(t *testing.T) {
	w := steady(func(w *status.Workload) { w.Active, w.Slots[0].Name, w.Slots[1].Name = "web-a", "web-a", "web-b" })
	if got, want := SlotCounts(w), "web-a* 4/4, web-b 0/0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAutoscalingColumn(t *testing.T) {
	for want, edit := range map[string]func(*status.Workload){
		"none":              func(w *status.Workload) { w.Autoscalers = nil },
		"off (target at 0)": func(w *status.Workload) { w.Autoscalers[0].Target = "green" },
		"PAUSED":            func(w *status.Workload) { w.Autoscalers[0].Paused = true },
		"2-9 on blue": func(w *status.Workload) {
			w.Autoscalers = append(w.Autoscalers, status.Autoscaler{Target: "green", Paused: true})
		},
	} {
		if got := autoscaling(steady(edit), noon); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnePodShowsInTheBarOfALargeWorkload(t *testing.T) {
	want := "[#" + strings.Repeat("+", 14) + strings.Repeat("x", 3) + strings.Repeat(".", 12) + "]"
	if got := bar(status.Slot{Desired: 500, Available: 1, Terminating: 100}, 1000); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRenderHistory(t *testing.T) {
	counts := [2]machine.Count{{Slot: "blue", Desired: 4, Available: 3}, {Slot: "green"}}
	const want = `
2026-03-04T10:00:00Z  shop:0 to shop:1: completed on blue after 90s

2026-03-04T11:00:00Z  shop:1 to shop:2: rolled_back on blue after 5m
  Stalled (ImagePull): no such image
  TIME                  FROM      TO       REPLICAS  AVAILABLE            CAUSE
  2026-03-04T11:00:00Z  Steady    Pausing  4         blue 3/4, green 0/0  a release
  2026-03-04T11:05:00Z  Settling  Steady   -         blue 3/4, green 0/0  done

2026-03-04T12:00:00Z  in flight, from blue to green
  TIME                  FROM    TO       REPLICAS  AVAILABLE            CAUSE
  2026-03-04T12:00:00Z  Steady  Pausing  4         blue 3/4, green 0/0  a release
`
	at := noon.In(time.FixedZone("east", 3600))
	ten, eleven := at.Add(-2*time.Hour), at.Add(-time.Hour)
	history := status.History{
		Handovers: []record.Ending{
			{Outcome: record.Completed, To: "blue", Started: ten, Ended: ten.Add(90 * time.Second), OldVersion: "shop:0", NewVersion: "shop:1"},
			{Outcome: record.RolledBack, To: "blue", Started: eleven, Ended: eleven.Add(5 * time.Minute), OldVersion: "shop:1", NewVersion: "shop:2", Cause: "ImagePull", Detail: "no such image"},
		},
		Transitions: []machine.Transition{
			{At: eleven, From: machine.Steady, To: machine.Pausing, N: 4, Counts: counts, Cause: "a release"},
			{At: eleven.Add(5 * time.Minute), From: machine.Settling, To: machine.Steady, Counts: counts, Cause: "done"},
			{At: at, From: machine.Steady, To: machine.Pausing, N: 4, Counts: counts, Cause: "a release"},
		},
	}
	if got := "\n" + History(history, &status.Handover{From: "blue", To: "green", Started: at}); got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
}

func TestUsersTextCannotSteerTheTerminal(t *testing.T) {
	render := func(text string) string {
		w := steady(moving, stalled, func(w *status.Workload) {
			w.Name, w.Hold, w.Error, w.Would, w.Slots[0].Images = text, text, text, []string{text}, []string{text}
			w.Stall.Message, w.Stall.Next = text, text
		})
		list := status.List{Workloads: []status.Workload{w}, Findings: []status.Finding{{Name: text, Message: text, Cure: text}}}
		list.Rollouts = []status.Rollout{{Name: text, State: status.Stuck, To: []string{text}, Problems: []status.Problem{{Pod: text, Message: text, Next: text}}}}
		history := status.History{Handovers: []record.Ending{{NewVersion: text, Cause: text, Detail: text}}, Transitions: []machine.Transition{{Cause: text}}}
		return Status(list, noon, true) + History(history, nil)
	}
	got := render("a\x1b[2J\r\n\t\a\u009b\u202e\xffz")
	if strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Errorf("a control character came through: %q", got)
	}
	if strings.Count(got, "\n") != strings.Count(render("az"), "\n") {
		t.Errorf("the text broke a row:\n%s", got)
	}
}
