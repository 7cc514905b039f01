//go:build e2e

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/keys"
)

// BenchmarkGuardSpeed takes turns between a bare rollout, and one that would be turned back if it failed but has no gate.
func BenchmarkGuardSpeed(b *testing.B) {
	s := slowPods(b)
	t := twins{s, s.App(scenario.AppOptions{Name: "bare"}), s.App(scenario.AppOptions{Name: "guarded", Annotations: scenario.Guard("")})}
	handover := s.Run(scenario.RunOptions{Flags: asInProduction})
	var bare, guarded []time.Duration
	for i := range max(1, 5 / *shrink) {
		image := fmt.Sprint("shop:", i+2)
		bare = append(bare, t.roll(t.bare, image))
		handover.AwaitGuarded(t.protected.Pair)
		guarded = append(guarded, t.roll(t.protected, image))
		t.protected.AwaitGivenBack()
	}
	report(b, map[string]float64{
		"s-bare": quantile(bare, 0.5).Seconds(), "s-guarded": quantile(guarded, 0.5).Seconds(), "ratio": float64(quantile(guarded, 0.5)) / float64(quantile(bare, 0.5)),
	})
}

// BenchmarkGuardWrites has the default timings. One Deployment rests, one waits at a gate, and one is turned back.
func BenchmarkGuardWrites(b *testing.B) {
	const watched = 6 * time.Minute
	s := slowPods(b)
	apps, annotations := map[string]*scenario.App{}, map[string]string{keys.OnStall: "rollback", keys.Steps: "[{percent: 10, approval: true}]"}
	handover := s.Run(scenario.RunOptions{Flags: asInProduction})
	for _, name := range []string{"rest", "gate", "rejected"} {
		apps[name] = s.App(scenario.AppOptions{Name: name, Annotations: annotations})
		handover.AwaitGuarded(apps[name].Pair)
	}
	apps["gate"].Release("shop:2")
	apps["rejected"].Release("shop:imagepull")
	s.Await("the pull to fail", func() bool {
		pods := s.PodsOf("shop:imagepull")
		return len(pods) > 0 && len(pods[0].Status.ContainerStatuses) > 0
	})
	failed := time.Now()
	s.Await("the bad pod to go", func() bool { return len(s.PodsOf("shop:imagepull")) == 0 })
	figures := map[string]float64{"s-beyond-patience": (time.Since(failed) - time.Minute).Seconds()}
	handover.AwaitTurnedBack(apps["rejected"].Pair, "shop:imagepull")
	handover.AwaitGate(apps["gate"].Pair, 1)

	mark := apps["rest"].Mark()
	time.Sleep(watched / time.Duration(*shrink))
	for name := range apps {
		figures[name+"-writes"] = 0
	}
	for _, write := range apps["rest"].Writes(mark) {
		figures[write.Name+"-writes"]++
	}
	apps["gate"].AwaitVersions(scenario.Versions{scenario.FirstImage: scenario.AppReplicas, "shop:2": 1})
	report(b, figures)
}
