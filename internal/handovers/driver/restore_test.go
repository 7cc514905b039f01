package driver

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/handover-dev/handover/internal/fsm/autoscaler"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// pausedHPA is a workload whose HPA was left paused, with no record.
type pausedHPA struct {
	script
	resumed bool
}

func (p *pausedHPA) Read(context.Context, bool) (handover.Observation, bool, error) {
	hpa := autoscaler.Autoscaler{Object: machine.Object{Kind: machine.KindAutoscaler, Name: "web", UID: "1"}, Target: "blue", Min: 1, Max: 5}
	if !p.resumed {
		hpa.Target = record.PausedTarget("blue", "abcde")
	}
	return handover.Observation{Autoscalers: []autoscaler.Autoscaler{hpa}, Slots: [2]handover.Slot{
		{Object: machine.Object{Kind: machine.KindSlot, Name: "blue", UID: "2"}, Spec: 2},
		{Object: machine.Object{Kind: machine.KindSlot, Name: "green", UID: "3"}},
	}}, false, nil
}

func (p *pausedHPA) Apply(ctx context.Context, a machine.Action) (Answer, error) {
	answer, err := p.script.Apply(ctx, a)
	p.resumed = p.resumed || answer == Accepted && a.Patch != nil && a.Patch.Target == "blue"
	return answer, err
}

func TestRestore(t *testing.T) {
	denials := slices.Repeat([]Answer{Denied}, 10*restoreSteps)
	for name, c := range map[string]struct {
		answers         []Answer
		dryRun, resumed bool
		told            int
		err             error
	}{
		"it tries again":           {answers: []Answer{Outdated, Unknown}, resumed: true, told: 1},
		"it gives up, and says so": {answers: denials, err: errWrite},
		"a dry run only tells":     {dryRun: true, told: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			cluster, told := &pausedHPA{script: script{answers: c.answers}}, 0
			restore := Restore{Hold: record.HoldByRestore, DryRun: c.dryRun, Now: time.Now, Did: func(machine.Action) { told++ }}
			if err := restore.Run(t.Context(), cluster); !errors.Is(err, c.err) || cluster.resumed != c.resumed || told != c.told {
				t.Errorf("%s: error %v, resumed %t, told of %d writes", name, err, cluster.resumed, told)
			}
		})
	}
}
