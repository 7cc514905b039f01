package config

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

// annotated takes KEY=VALUE, with no prefix.
func annotated(name string, pairs ...string) Annotated {
	object := Annotated{Kind: "Deployment", Name: name, Annotations: map[string]string{}}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		object.Annotations[keys.Prefix+key] = value
	}
	return object
}

func TestReadAnnotations(t *testing.T) {
	minute := new(Duration(time.Minute))
	problem := func(name, key, text string) *Problem {
		return &Problem{"Deployment", name, "annotation " + keys.Prefix + key + " on Deployment " + name + ": " + text, keys.Prefix + key}
	}
	for name, c := range map[string]struct {
		blue, green []string
		want        Declared
	}{
		"all of them, spread over both": {
			[]string{"max-surge=50%", "max-unavailable= 1\n", "drain-step=3", "active=green", "hold=x", "request=y", "undo=z"},
			[]string{"progress-deadline=1m", "settle=0", "autoscaling=paused", "on-stall=rollback", "active=green"},
			Declared{Active: "green", Settings: Settings{
				MaxSurge: &Amount{Value: 50, Percent: true}, MaxUnavailable: &Amount{Value: 1}, DrainStep: new(Count(3)),
				ProgressDeadline: minute, Settle: new(Duration(0)), Autoscaling: new(ModePaused), OnStall: new(OnStallRollback),
			}}},
		"one value spelled two ways": {[]string{"settle=60s"}, []string{"settle=1m"}, Declared{Settings: Settings{Settle: minute}}},
		"two values": {[]string{"settle=1m"}, []string{"settle=2m"},
			Declared{Settings: Settings{Settle: minute}, Problem: problem("green", "settle", `"2m" contradicts "1m" on Deployment blue`)}},
		"two active slots": {[]string{"active=blue"}, []string{"active=green"},
			Declared{Problem: problem("green", "active", `"green" contradicts "blue" on Deployment blue`)}},
		"a bad value keeps the rest": {[]string{"drain-step=x\x1b", "settle=1m"}, nil,
			Declared{Settings: Settings{Settle: minute}, Problem: problem("blue", "drain-step", `"x\x1b" is not a whole number from 0 up`)}},
		"out of range": {nil, []string{"max-unavailable=200%"},
			Declared{Problem: problem("green", "max-unavailable", "maxUnavailable cannot be more than 100%")}},
		"a deadline under a second": {[]string{"progress-deadline=1ns"}, nil,
			Declared{Problem: problem("blue", "progress-deadline", "progressDeadline must be at least 1s")}},
		"a long value is cut": {[]string{"drain-step=" + strings.Repeat("x", 5000)}, nil,
			Declared{Problem: problem("blue", "drain-step", `"`+strings.Repeat("x", 80)+`"... is not a whole number from 0 up`)}},
		"a key like no other": {[]string{"color=red"}, nil,
			Declared{Problem: problem("blue", "color", "unknown annotation; the settings are autoscaling, drain-step, max-surge, max-unavailable, on-stall, progress-deadline, settle, warm-up")}},
		"a misspelled key": {[]string{"maxSurge=1"}, nil,
			Declared{Problem: &Problem{"Deployment", "blue", "annotation handover.dev/maxSurge on Deployment blue: unknown annotation; did you mean handover.dev/max-surge?", keys.MaxSurge}}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, ReadAnnotations([]Annotated{annotated("blue", c.blue...), annotated("green", c.green...)})); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestTheHighestLayerWins(t *testing.T) {
	annotations := Settings{MaxSurge: &Amount{Value: 1}, Settle: new(Duration(0))}
	rule := Settings{MaxSurge: &Amount{Value: 2}, DrainStep: new(Count(0)), OnStall: new(OnStallRollback)}
	defaults := Settings{MaxSurge: &Amount{Value: 3}, DrainStep: new(Count(3)), ProgressDeadline: new(Duration(time.Minute))}
	base := machine.Settings{MaxUnavailable: machine.Amount{Value: 4}, DrainStep: 1, DrainDeadline: time.Hour}
	want := machine.Settings{
		MaxSurge: machine.Amount{Value: 1}, MaxUnavailable: machine.Amount{Value: 4},
		ProgressDeadline: time.Minute, Settle: new(time.Duration(0)), RollBackOnStall: true, FollowLoad: true,
	}
	if diff := cmp.Diff(want, annotations.Over(rule.Over(defaults)).Resolve(base)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
