//go:build e2e

package faults

import (
	"bytes"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestACacheThatLagsOurWritesCausesNoWriteTwice(t *testing.T) {
	t.Parallel()
	for _, resource := range []string{"horizontalpodautoscalers", "deployments", "pods"} {
		t.Run(resource, func(t *testing.T) {
			t.Parallel()
			s := newStory(t, scenario.LoneHPA)
			handover := s.run(scenario.RunOptions{})
			var lagged atomic.Bool
			defer handover.Proxy.LagWatches(func(r proxy.Request) bool {
				lagged.CompareAndSwap(false, r.Resource == resource)
				return r.Resource == resource
			}, 2*time.Second)()

			s.web.Release(green, "shop:2")
			history := s.finish(handover)
			s.savedTheOriginal(history, blue)
			s.blamedNobody(handover)
			writes := workloadWrites(history)
			for i, w := range writes {
				if slices.ContainsFunc(writes[:i], func(earlier plane.Write) bool {
					return earlier.Applied() && earlier.Name == w.Name && bytes.Equal(earlier.Body, w.Body)
				}) {
					t.Errorf("it wrote again: %s", w)
				}
			}
			if !lagged.Load() {
				t.Error("no event was held back")
			}
			handover.AwaitMetric(1, "handover_handovers_total")
		})
	}
}

func TestExpiredWatchesLoseNoChange(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(scenario.RunOptions{})
	// Only a new list can tell of a change, since its events are dropped.
	unheard := func(change func()) {
		release := handover.Proxy.HoldWatches(proxy.All)
		defer release()
		change()
		if handover.Proxy.ExpireWatches(proxy.All) == 0 {
			t.Fatal("there was no watch to expire")
		}
	}

	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	unheard(func() { s.web.Release(green, "shop:2") })
	s.awaitMidway(handover)
	unheard(func() {
		s.Node.SetNeverReady(s.Namespace, nil)
		s.Await("green's pods to be ready", func() bool { return s.web.Deployment(green).Status.AvailableReplicas > 0 })
	})
	s.finish(handover)
}

func TestACacheThatOutlastsAHandoverRaisesNoFinding(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(scenario.RunOptions{})
	s.midway(handover)
	held := make(chan func(), 1)
	handover.Proxy.Inject(proxy.First(1, proxy.WorkloadWrites), proxy.Before(func(proxy.Request) proxy.Verdict {
		held <- handover.Proxy.HoldWatches(proxy.Resource("deployments"))
		return proxy.Pass
	}))

	s.Node.SetNeverReady(s.Namespace, nil)
	// Changes to the HPA bring the passes that the Deployments' events no longer do.
	maximum := int32(10)
	touchHPA := func() {
		maximum++
		s.web.PatchHPA(0, fmt.Sprintf(`{"spec":{"maxReplicas":%d}}`, maximum))
	}
	handover.AwaitStatus(s.web, "to end", func(w status.Workload) bool { touchHPA(); return w.Handover == nil })
	touchHPA()
	handover.AwaitStatus(s.web, "to be seen at rest", func(w status.Workload) bool { return w.Autoscalers[0].MaxReplicas == maximum })
	(<-held)()
	s.finish(handover)
	s.blamedNobody(handover)
}

func TestAFailedWriteIsTriedAgainThoughTheCacheSeesNoNeed(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(scenario.RunOptions{})
	hpaSync := s.Metrics.Hold(s.Namespace)
	defer hpaSync.Release()
	s.Within(hpaSync.Await)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	s.web.Release(green, "shop:2")
	s.Await("green's pods", func() bool { return s.web.Now().Slots[green].Pods == surge })

	// Only the fresh read that the confirmed pause brings shows green as available.
	release := handover.Proxy.HoldWatches(proxy.Resource("deployments"))
	defer release()
	s.Node.SetNeverReady(s.Namespace, nil)
	s.web.AwaitCounts(replicas, surge)
	failing := handover.Proxy.Inject(proxy.WorkloadWrites, unavailable())
	hpaSync.Release()
	s.Await("several tries", func() bool { return failing.Hits() >= 5 })
	failing.Remove()
	release()
	s.finish(handover)
}
