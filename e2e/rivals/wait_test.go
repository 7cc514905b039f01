//go:build e2e

package rivals

import (
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func TestWaitHasAnExitCodeForEachEnd(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	mustExit(t, s.handover.CLI("wait", "nobody"), 2, `no workload "nobody"`)
	mustExit(t, s.handover.CLI("wait", "web", "--to", "red"), 2, "red is not one of the Deployments of web")

	s.halfway()
	mustExit(t, s.handover.CLI("wait", "web", "--timeout", "1s"), 3, "timed out")
	s.stall(machine.PodsNotReady)
	mustExit(t, s.handover.CLI("wait", "web"), 1, "stalled (PodsNotReady)", "Next:")
	mustExit(t, s.handover.CLI("wait", "web", "--through-stalls", "--timeout", "1s"), 3, "timed out")
	s.handover.Do("hold", "web", "--reason", "lunch")
	mustExit(t, s.handover.CLI("wait", "web"), 1, "on hold", "lunch")

	s.Node.SetNeverReady(s.Namespace, nil)
	s.handover.Do("continue", "web")
	mustExit(t, s.handover.CLI("wait", "web", "--image", second, "--settled"), 0, "web is on green")
	// With no wait of its own: exit code 0 means that all is over.
	s.web.HoldsUnwatched(s.mark, threeOn(green))
}

func TestWaitNeedNotSitOutTheSettleTime(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{Annotations: map[string]string{"handover.dev/settle": "1h"}}, scenario.RunOptions{})
	s.web.Release(green, second)
	mustExit(t, s.handover.CLI("wait", "web"), 0, "blue 0/0, green* 3/3")
	mustExit(t, s.handover.CLI("wait", "web", "--drained"), 0, "blue 0/0, green* 3/3")
	s.waitTimesOut("Settling", "--settled")
	s.endSettling()
	s.finish(record.Completed, threeOn(green))
}

// waitTimesOut tries until wait gives the cause, since a busy machine can use up the timeout first.
func (s *story) waitTimesOut(cause string, goal ...string) {
	s.Helper()
	s.Await("wait to time out with: "+cause, func() bool {
		result := s.handover.CLI(append([]string{"wait", "web", "--timeout", "1s"}, goal...)...)
		mustExit(s, result, 3, "timed out")
		return strings.Contains(result.Stderr, cause)
	})
}

func TestWaitFollowsAnUpdateOfTheActiveSlot(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.allowReady(1)
	s.web.Release(blue, second)
	s.Await("the update to stand still", func() bool { return s.web.Deployment(blue).Status.UpdatedReplicas == 2 })
	s.waitTimesOut("blue has 1 of 3 pods updated and available", "--image", second)
	s.waitTimesOut("and 2 older pods")

	s.web.Patch(blue, `{"spec":{"progressDeadlineSeconds":1}}`)
	mustExit(t, s.handover.CLI("wait", "web", "--image", second), 1, "progress deadline", "kubectl describe deployment blue -n "+s.Namespace)

	s.web.Patch(blue, `{"spec":{"progressDeadlineSeconds":600}}`)
	s.web.Release(blue, "shop:3")
	mustExit(t, s.handover.CLI("wait", "web", "--image", "shop:3"), 0, "web is on blue")
	if got := s.web.Deployment(blue).Status; got.UpdatedReplicas != 3 || got.Replicas != 3 || got.AvailableReplicas != 3 {
		t.Errorf("wait ended with blue at %+v", got)
	}
}

func TestWaitFailsAnImageThatStartsNothing(t *testing.T) {
	t.Parallel()
	s := start(t, declared(), scenario.RunOptions{})
	s.web.Release(green, second)
	s.waitTimesOut("shop:2 is on the idle slot green", "--image", second)

	s.web.Patch(blue, `{"spec":{"paused":true}}`)
	s.web.Release(blue, "shop:3")
	mustExit(t, s.handover.CLI("wait", "web", "--image", "shop:3"), 1, "kubectl rollout resume deployment blue -n "+s.Namespace)

	s.web.Patch(blue, `{"spec":{"paused":false,"replicas":0}}`)
	mustExit(t, s.handover.CLI("wait", "web", "--image", "shop:3"), 1, "blue has no replicas")
	mustExit(t, s.handover.CLI("wait", "web", "--to", "blue"), 0, "web is on blue")
}

func TestWaitEndsAtOnceOnInvalidSettings(t *testing.T) {
	t.Parallel()
	s := start(t, declared(), scenario.RunOptions{})
	fails := func(parts ...string) {
		t.Helper()
		for _, goal := range [][]string{{"--to", "green"}, nil} {
			mustExit(t, s.handover.CLI(append([]string{"wait", "web"}, goal...)...), 1, append(parts, "InvalidSettings")...)
		}
	}
	onHPA := func(value string) {
		s.web.PatchHPA(0, `{"metadata":{"annotations":{"handover.dev/active":"`+value+`"}}}`)
	}

	s.web.Annotate(green, active, "green")
	fails(`on Deployment green: "green" contradicts "blue" on Deployment blue`)
	s.web.Annotate(green, active, "blue")
	onHPA("green")
	fails(`on HorizontalPodAutoscaler web: "green" contradicts "blue" on Deployment blue`)
	onHPA("blue")
	mustExit(t, s.handover.CLI("wait", "web"), 0, "web is on blue")

	s.web.Annotate(blue, "handover.dev/progress-deadline", "1ns")
	fails("at least 1s")
}

func TestWaitIsNotFooledByASteadyFromBeforeTheRelease(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		prepare, release func(*story)
	}{
		"by template": {func(*story) {}, func(s *story) { s.web.Release(green, second) }},
		"declared on the HPA": {
			func(s *story) {
				s.web.PatchHPA(0, `{"metadata":{"annotations":{"handover.dev/active":"blue"}}}`)
				s.Await("the declaration to be seen", func() bool { return s.handover.AwaitSeen(s.web).Named == "blue" })
				s.web.Release(green, second)
				s.web.AwaitCounts(3, 0)
				s.handover.AwaitSeen(s.web)
			},
			func(s *story) { s.web.PatchHPA(0, `{"metadata":{"annotations":{"handover.dev/active":"green"}}}`) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ground := scenario.New(t)
			between := ground.Proxy()
			s := watch(ground, ground.Pair(scenario.PairOptions{Replicas: 3}), scenario.RunOptions{Proxy: between})
			c.prepare(s)

			catchUp := between.HoldWatches(proxy.All)
			c.release(s)
			mustExit(t, s.handover.CLI("wait", "web", "--timeout", "2s"), 3, "timed out")
			if w := s.handover.Status().Workloads[0]; w.Phase != machine.Steady || w.Active != "blue" {
				t.Fatalf("the copy was not kept behind: %+v", w)
			}

			catchUp()
			mustExit(t, s.handover.CLI("wait", "web", "--settled"), 0, "web is on green")
			s.web.HoldsUnwatched(s.mark, threeOn(green))
		})
	}
}

func TestWaitGivesTheCoordinatorTimeToSeeANewWorkload(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	between := s.Proxy()
	handover := s.Run(scenario.RunOptions{Proxy: between})
	catchUp := between.HoldWatches(proxy.All)
	s.Pair(scenario.PairOptions{Replicas: 1})
	mustExit(t, handover.CLI("wait", "web", "--timeout", "2s"), 3, "timed out")
	catchUp()
	mustExit(t, handover.CLI("wait", "web"), 0, "web is on blue")
}

func TestWaitForAnImageFailsBeforeTheDeadline(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{Annotations: map[string]string{"handover.dev/progress-deadline": "1h"}}, scenario.RunOptions{})
	s.web.Release(green, "shop:imagepull")
	mustExit(t, s.handover.CLI("wait", "web", "--image", "shop:imagepull", "--patience", "1s"), 1, "green, that is stuck (ImagePull)", "Next: kubectl")
}
