// Package protection runs [protection.Decide] and the real driver through random histories of one autoscaler
// and its target. The guarantees are checked against the model, and not against the machine's state.
package protection

import (
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// setup is how a history begins.
type setup struct {
	// Spec picks from specs.
	Spec     int
	Replicas int32
	Protect  bool
}

// specs are autoscalers as users write them.
var specs = []struct {
	kind machine.Kind
	spec spec
}{
	{machine.KindAutoscaler, spec{Min: 2}},
	{machine.KindAutoscaler, spec{Min: 2, Up: defaulted, Down: "Min"}},
	{machine.KindAutoscaler, spec{Min: 1, Up: defaulted, Down: disabled, Tuned: true}},
	{machine.KindScaledObject, spec{MinUnset: true}},
	{machine.KindScaledObject, spec{Min: 2, Idle: true}},
	{machine.KindScaledObject, spec{Min: 2, Up: "Min", Tuned: true}},
}

type world struct {
	now time.Time
	// target and autoscaler are nil while they are deleted.
	target     *target
	autoscaler *scaler
	kind       machine.Kind
	serial     int
	// written is the autoscaler as its user last wrote it.
	written spec
	protect bool
	// need is how many pods the real load needs.
	need int32

	blind bool
	// reverter is a GitOps tool, which acts after each write.
	reverter func(*scaler)
	// refuses is an admission policy.
	refuses func(machine.Action) bool
	// mishaps befall the next writes, one each.
	mishaps []mishap

	leader  process
	oracle  oracle
	failure string
	// transcript is kept only if it is not nil.
	transcript []string
}

func newWorld(s setup, transcript []string) *world {
	w := &world{
		now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), kind: specs[s.Spec].kind, written: specs[s.Spec].spec,
		protect: s.Protect, need: s.Replicas, transcript: transcript,
	}
	w.createAutoscaler()
	w.createTarget()
	for range s.Replicas {
		w.target.pods = append(w.target.pods, pod{ready: w.now.Add(-time.Hour)})
	}
	w.step()
	return w
}

func (w *world) createAutoscaler() {
	w.serial++
	w.autoscaler = &scaler{object: object{spec: w.written}, kind: w.kind, uid: w.serial}
}

func (w *world) createTarget() {
	w.serial++
	w.target = &target{uid: w.serial, spec: w.need}
}

// step is one tick, in which each controller has a turn.
func (w *world) step() {
	w.now = w.now.Add(tick)
	if w.target != nil && w.target.sync(w.now) {
		w.oracle.movedAt = w.now
	}
	w.revert()
	attended := w.coordinate()
	if w.autoscaler != nil {
		w.check(attended)
		w.autoscale(attended)
	}
}

func (w *world) elapse(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end) && w.failure == ""; {
		w.step()
	}
}

func (w *world) revert() {
	if w.reverter != nil && w.autoscaler != nil {
		w.reverter(w.autoscaler)
	}
}

// autoscale lets a released pod that warms up treble the recommendation.
func (w *world) autoscale(attended bool) {
	t, a := w.target, w.autoscaler
	if t == nil || t.spec == 0 || w.blind {
		return
	}
	latest := recommendation{at: w.now, count: w.need, heldBack: w.frozen().Up}
	if w.oracle.rollout && t.count(func(p pod) bool { return isReady(p) && w.now.Sub(p.ready) < warmUp }) > 0 {
		latest.count *= 3
	}
	count, because := a.decide(w.now, t.spec, latest)
	if count != t.spec {
		w.log("autoscaler", fmt.Sprintf("scales from %d to %d", t.spec, count))
		w.checkCount(count, latest, because, attended)
		t.spec, t.observed, w.oracle.movedAt, w.oracle.due = count, false, w.now, false
	}
}

// frozen says which directions are disabled against the user's word.
func (w *world) frozen() autoscaler.Directions {
	a := w.autoscaler
	return autoscaler.Directions{Up: a.Up == disabled && w.written.Up != disabled, Down: a.Down == disabled && w.written.Down != disabled}
}

func (w *world) log(who, what string) {
	if w.transcript == nil || w.failure != "" {
		return
	}
	line := fmt.Sprintf("%s %-10s %s", w.now.Format(time.TimeOnly), who, what)
	if a := w.autoscaler; a != nil {
		line += fmt.Sprintf(" | %+v", a.spec)
	}
	w.transcript = append(w.transcript, line)
}

func (w *world) fail(guarantee, how string) {
	if w.log("BROKEN", guarantee); w.failure == "" {
		w.failure = guarantee + ": " + how
	}
}
