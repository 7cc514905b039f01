//go:build e2e

package e2e

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestTheDeclaredSlotGetsTheReplicas(t *testing.T) {
	t.Parallel()
	_, web, handover := start(t, scenario.PairOptions{Annotations: map[string]string{"handover.dev/active": "blue"}}, scenario.RunOptions{})

	mark := web.Mark()
	web.Release(green, "shop:2")
	handover.StaysQuiet(web)
	refused := handover.CLI("switch", "web", "--to", "green")
	if refused.Code == 0 {
		t.Errorf("a switch away from the declared slot was accepted: %+v", refused)
	}
	mustContain(t, refused.Stderr, "handover.dev/active")
	web.Untouched(mark)

	web.Annotate(blue, "handover.dev/active", "green")
	handover.AwaitEnd(web, mark, green)
	handover.Holds(web, mark, sixOn(green, "shop:2"))
}

func TestSwitchIsAOneTimeRequest(t *testing.T) {
	t.Parallel()
	_, web, handover := start(t, scenario.PairOptions{}, scenario.RunOptions{})

	mark := web.Mark()
	handover.Do("switch", "web", "--to", "green")
	handover.AwaitEnd(web, mark, green)
	handover.Holds(web, mark, sixOn(green))
	if request := web.Deployment(blue).Annotations[keys.Request]; request != "" {
		t.Errorf("the request %q is still there", request)
	}
}

func TestAnEditWithNoNewImageMovesNothing(t *testing.T) {
	t.Parallel()
	_, web, handover := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	release := web.Mark()
	web.Release(green, "shop:2")
	handover.AwaitEnd(web, release, green)

	mark := web.Mark()
	web.Patch(blue, `{"spec":{"template":{"metadata":{"labels":{"team":"shop"},"annotations":{"checksum/config":"1f"}}}}}`)
	web.AwaitCounts(0, 6)
	handover.AwaitFinding("IdleSlotEdited")
	handover.Holds(web, mark, scenario.Expect{On: green, Floor: 6, Ceiling: 6, Releases: []string{scenario.FirstImage}})
	web.Untouched(mark)
}

func TestReplicasOnTheIdleSlotMoveNothing(t *testing.T) {
	t.Parallel()
	_, web, handover := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	release := web.Mark()
	web.Release(green, "shop:2")
	handover.AwaitEnd(web, release, green)

	mark := web.Mark()
	web.Scale(blue, 3)
	if finding := handover.AwaitFinding("IdleSlotRunning"); finding.Name != "blue" || finding.Writer != "e2e" {
		t.Errorf("the finding does not name blue and its writer: %+v", finding)
	}
	web.AwaitCounts(3, 6)
	handover.Holds(web, mark, scenario.Expect{On: green, Floor: 6, Ceiling: 9})
	web.Untouched(mark)
}

func TestBothSlotsUpAtFirstSightAsks(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	web := s.Pair(scenario.PairOptions{Replicas: 4})
	web.Scale(green, 2)
	web.AwaitCounts(4, 2)

	mark := web.Mark()
	handover := s.Run(scenario.RunOptions{})
	handover.AwaitStall(web, machine.AmbiguousActive)
	handover.StaysQuiet(web)
	web.Untouched(mark)

	handover.Do("switch", "web", "--to", "green")
	handover.AwaitEnd(web, mark, green)
	handover.Holds(web, mark, sixOn(green))
}

func TestALoneHPAThatIsPointedBackIsBroughtAcross(t *testing.T) {
	t.Parallel()
	_, web, handover := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	mark := web.Mark()
	web.Release(green, "shop:2")
	handover.AwaitEnd(web, mark, green)

	synced := web.Mark()
	web.PatchHPA(0, `{"spec":{"scaleTargetRef":{"name":"blue"}}}`)
	handover.AwaitEnd(web, synced, green)
	handover.AwaitStatus(web, "to rest", func(w status.Workload) bool { return w.Phase == machine.Steady })
	handover.Holds(web, synced, scenario.Expect{On: green, Floor: 6, Ceiling: 6})
}
