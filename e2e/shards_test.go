//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

func shard(name string, flags ...string) scenario.RunOptions {
	return scenario.RunOptions{Elect: true, Config: "guards: {patience: 0s}", Flags: append([]string{"--name", name}, flags...)}
}

func TestShardsSplitTheWorkByLabel(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	pair := func(name string) *scenario.Pair {
		return s.Pair(scenario.PairOptions{Name: name, Replicas: 2, Labels: map[string]string{"handover.dev/workload": name, "shard": name}})
	}
	east, west := pair("east"), pair("west")
	first, second := s.Run(shard("east", "-l", "shard=east")), s.Run(shard("others", "-l", "shard!=east"))
	first.AwaitSeen(east)
	second.AwaitSeen(west)

	mark := east.Mark()
	east.Release(green, "shop:2")
	west.Release(green, "shop:2")
	first.AwaitEnd(east, mark, green)
	second.AwaitEnd(west, mark, green)
	west.Scale(green, 0)
	second.AwaitFinding("StuckAtZero")
	ofWest := func(f status.Finding) bool { return f.Workload != "east" }
	if list := first.Status(); len(list.Workloads) != 1 || slices.ContainsFunc(list.Findings, ofWest) || len(second.Status().Workloads) != 1 {
		t.Errorf("the shards overlap: the first has %+v", list)
	}
	mustContain(t, s.Ask("status").Stdout, "east-green", "west-green", "StuckAtZero")
}

func TestACopyKeepsOutOfAnotherCoordinatorsHandover(t *testing.T) {
	t.Parallel()
	s, web, owner := start(t, scenario.PairOptions{}, shard("owner"))
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	mark := web.Mark()
	web.Release(green, "shop:2")
	owner.AwaitPhase(web, machine.Transferring)

	other := s.Run(shard("other"))
	mustContain(t, other.AwaitStall(web, machine.OtherCoordinator).Message, `"owner"`)
	s.Node.SetNeverReady(s.Namespace, nil)
	owner.AwaitEnd(web, mark, green)
	other.AwaitPhase(web, machine.Steady)
	if writes, _ := other.Metric("handover_writes_total"); writes != 0 {
		t.Errorf("the other coordinator made %v writes", writes)
	}
	other.Stop()
	owner.Holds(web, mark, sixOn(green, "shop:2"))
}
