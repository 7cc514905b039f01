//go:build e2e

package protection

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

// A control's pods mislead for as long as it takes, since on a busy machine no sync may fall into a short warm-up.
const untilSeen = time.Hour

func TestWithoutProtectionNewPodsMisleadTheHPA(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		metric scenario.Metric
		image  string
	}{"CPU": {scenario.OnCPU, "shop:2"}, "memory": {scenario.OnMemory, "shop:2"}, "crashes": {scenario.OnCPU, "shop:flapping"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := stage(t, scenario.AppOptions{Metric: row.metric, Annotations: map[string]string{}})
			s.web.WarmUp(thrice, untilSeen)
			s.web.Release(row.image)
			s.Await("the HPA to add pods", func() bool { return s.web.Replicas() > replicas })
		})
	}
}

func TestPodsThatWarmUpAddNoPods(t *testing.T) {
	t.Parallel()
	for _, metric := range []scenario.Metric{scenario.OnCPU, scenario.OnMemory} {
		t.Run(string(metric), func(t *testing.T) {
			t.Parallel()
			s := newStory(t, scenario.AppOptions{Metric: metric})
			s.midway("shop:2")
			s.finishInFewWrites(replicas, "shop:2")
		})
	}
}

func TestPodsThatBurnCPUAndCrashAddNoPods(t *testing.T) {
	t.Parallel()
	// Longer than any of these pods lives, even on a busy machine.
	s := newStory(t, scenario.AppOptions{Annotations: scenario.Protect(untilSeen)})
	s.web.WarmUp(10, untilSeen)
	s.midway("shop:flapping")
	s.proceed()
	s.Await("a pod to crash again and again", func() bool {
		pods, err := s.Plane.Client.CoreV1().Pods(s.Namespace).List(s.Ctx, metav1.ListOptions{})
		s.Must(err)
		return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
			return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].RestartCount > 3
		})
	})
	if !s.web.Frozen() {
		t.Error("the HPA was given back to pods that crash")
	}
	s.stayedWithin(replicas)
}

func TestPodsThatWarmUpInAHandover(t *testing.T) {
	t.Parallel()
	handOver := func(t *testing.T, annotations map[string]string, lasting time.Duration) (*scenario.Scenario, *scenario.Pair, *scenario.Coordinator, checks.Mark) {
		t.Helper()
		s := scenario.New(t)
		web := s.Pair(scenario.PairOptions{Annotations: annotations})
		web.LoadFor(replicas)
		web.WarmUp(thrice, lasting)
		handover := s.Run(scenario.RunOptions{})
		handover.AwaitSeen(web)
		mark := web.Mark()
		web.Release(scenario.Green, "shop:2")
		return s, web, handover, mark
	}
	awaitWarmUp := func(web *scenario.Pair, handover *scenario.Coordinator) {
		handover.AwaitStatus(web, "to wait for the warm-up", func(w status.Workload) bool {
			return w.Handover != nil && !w.Handover.WarmUpEnds.IsZero() && w.Autoscalers[0].ScaleUpOnly
		})
	}
	t.Run("mislead the HPA with no warm-up", func(t *testing.T) {
		t.Parallel()
		s, web, _, _ := handOver(t, map[string]string{"handover.dev/warm-up": "0s"}, untilSeen)
		s.Await("the HPA to add pods", func() bool { return *web.Deployment(scenario.Green).Spec.Replicas > replicas })
	})
	t.Run("add no pods at a gate", func(t *testing.T) {
		t.Parallel()
		s, web, handover, mark := handOver(t, map[string]string{"handover.dev/steps": "[{percent: 50, approval: true}]"}, warmUp)
		handover.AwaitPhase(web, machine.Waiting)
		web.AwaitHPAOn(scenario.Blue)
		s.AwaitSyncs(3)
		s.Must(checks.Surge(web.Since(mark), replicas+2))
		if n := handover.AwaitSeen(web).Handover.N; n != replicas {
			t.Errorf("N is %d", n)
		}
	})
	for name, paused := range map[string]bool{"a restore": false, "a pause and a restore": true} {
		t.Run("add no pods after "+name, func(t *testing.T) {
			t.Parallel()
			s, web, handover, mark := handOver(t, nil, untilSeen)
			if awaitWarmUp(web, handover); paused {
				handover.Do("pause", "web")
			}
			scenario.MustExit(t, s.CLI("restore", "web"), 0, "from scaling on the warm-up of new pods")
			s.AwaitSyncs(4)
			scenario.MustContain(t, handover.Do("status", "web"), "Held", "until the new pods are past their warm-up")
			web.WarmUp(1, 0)
			s.Await("the HPA to be given back", func() bool { return len(scenario.Marks(web.HPA(0))) == 0 })
			s.AwaitSyncs(3)
			if most := scenario.Most(web.Since(mark), func(m checks.Moment) int { return m.Slots[scenario.Green].Replicas }); most != replicas {
				t.Errorf("green had up to %d replicas", most)
			}
		})
	}
	t.Run("add no pods after a failover", func(t *testing.T) {
		t.Parallel()
		_, web, handover, mark := handOver(t, nil, untilSeen)
		awaitWarmUp(web, handover)
		handover.LoseStore()
		handover.Restart()
		awaitWarmUp(web, handover)
		web.WarmUp(1, 0)
		handover.AwaitEnd(web, mark, scenario.Green)
		handover.Holds(web, mark, scenario.Expect{On: scenario.Green, Floor: replicas, Ceiling: replicas + 2, Releases: []string{"shop:2"}})
	})
	t.Run("add no pods", func(t *testing.T) {
		t.Parallel()
		_, web, handover, mark := handOver(t, nil, warmUp)
		handover.AwaitEnd(web, mark, scenario.Green)
		handover.Holds(web, mark, scenario.Expect{On: scenario.Green, Floor: replicas, Ceiling: replicas + 2, Releases: []string{"shop:2"}})
		if most := scenario.Most(web.Since(mark), func(m checks.Moment) int { return m.Slots[scenario.Green].Replicas }); most != replicas {
			t.Errorf("green had up to %d replicas", most)
		}
	})
}
