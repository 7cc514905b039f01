package protection

import (
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

var testNow = time.Unix(1000, 0)

// protectedRollout has 6 pods, a warm-up of 3 minutes, a patience of one and a deadline of ten.
type protectedRollout struct {
	t     *testing.T
	state machine.State
}

// look returns the phase at some time into the rollout.
func (r *protectedRollout) look(after time.Duration, target Target) machine.Phase {
	r.t.Helper()
	target.Kind, target.Name, target.UID, target.Template = "deployment", "web", "1", "v2"
	target.Spec, target.Observed, target.Replacing = 6, true, target.Old > 0
	d, err := Decide(r.state, Observation{
		Name: "web", Protect: true, Target: target, Autoscaler: &autoscaler.Autoscaler{Object: machine.Object{Kind: machine.KindAutoscaler, UID: "2"}, Target: "web", Min: 2, Max: 10},
		Settings: machine.Settings{WarmUp: 3 * time.Minute, Patience: time.Minute, ProgressDeadline: 10 * time.Minute},
	}, testNow.Add(after))
	if err != nil {
		r.t.Fatal(err)
	}
	r.state = d.State
	return r.state.Phase
}

func TestABadImageIsHeldForTheWarmUpOnlyIfANewPodCame(t *testing.T) {
	for name, c := range map[string]struct {
		ready int32
		want  machine.Phase
	}{"none came": {5, machine.Stalled}, "one came": {6, machine.Protecting}} {
		r := protectedRollout{t: t}
		target := Target{Old: 5, Updated: 3, Ready: c.ready}
		r.look(0, target)
		r.look(time.Second, target)
		target.Trouble = machine.Trouble{Cause: "ImagePull", Hard: true, Since: testNow.Add(2 * time.Second)}
		if got := r.look(2*time.Minute, target); got != c.want {
			t.Errorf("%s: it is %s after two minutes, want %s", name, got, c.want)
		}
	}
}

func TestEachNewPodIsProgress(t *testing.T) {
	for name, step := range map[string]func(came int32) Target{
		"all new pods are made at once": func(came int32) Target { return Target{Old: 6 - came, Updated: 6, Ready: 6} },
		"no old pod works":              func(came int32) Target { return Target{Old: 6 - came, Updated: came + 1, Ready: came} },
	} {
		r := protectedRollout{t: t}
		for came := range int32(6) {
			r.look(time.Duration(came)*6*time.Minute, step(came))
			if got := r.look(time.Duration(came+1)*6*time.Minute-time.Second, step(came)); got != machine.Protecting {
				t.Fatalf("%s: it is %s with %d new pods, one every six minutes", name, got, came)
			}
		}
	}
}
