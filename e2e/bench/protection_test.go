//go:build e2e

package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

const (
	// New pods use thrice what old ones do for warmUp, which is also what Handover is told.
	thrice = 3
	warmUp = 5 * time.Second
	// afterRelease outlasts a rollout, its warm-up and its settling.
	afterRelease = 30 * time.Second
)

// twins are two Deployments with an HPA each, of which one is protected.
type twins struct {
	*scenario.Scenario
	bare, protected *scenario.App
}

func slowPods(b *testing.B) *scenario.Scenario {
	s := scenario.Alone(b, plane.Options{WatchCache: true})
	s.Patience = 2 * time.Minute
	s.Node.SetDelays(s.Namespace, time.Second, 0)
	return s
}

func newTwins(b *testing.B, metric scenario.Metric, warmUp time.Duration) twins {
	s := slowPods(b)
	t := twins{s, s.App(scenario.AppOptions{Name: "bare", Metric: metric}), s.App(scenario.AppOptions{Name: "protected", Metric: metric, Annotations: scenario.Protect(warmUp)})}
	s.Run(scenario.RunOptions{Flags: asInProduction}).AwaitPhase(t.protected.Pair, machine.Steady)
	return t
}

// BenchmarkProtectionTable releases pods that mislead an HPA at constant load, without and with protection, side by side.
func BenchmarkProtectionTable(b *testing.B) {
	b.Run("cpu", func(b *testing.B) { misleadRollouts(b, scenario.OnCPU, "shop:2") })
	b.Run("memory", func(b *testing.B) { misleadRollouts(b, scenario.OnMemory, "shop:2") })
	b.Run("handover", misleadHandovers)
	b.Run("crashes", func(b *testing.B) { misleadRollouts(b, scenario.OnCPU, "shop:flapping") })
}

func misleadRollouts(b *testing.B, metric scenario.Metric, image string) {
	t := newTwins(b, metric, warmUp)
	apps := []*scenario.App{t.bare, t.protected}
	mark := t.bare.Mark()
	for _, app := range apps {
		app.WarmUp(thrice, warmUp)
		app.Release(image)
	}
	time.Sleep(afterRelease)
	figures := map[string]float64{}
	for _, app := range apps {
		_, most := app.Range(mark)
		figures[app.Name+"-most"], figures[app.Name+"-at-end"] = float64(most), float64(app.Replicas())
	}
	report(b, figures)
}

func misleadHandovers(b *testing.B) {
	s := slowPods(b)
	pairs := []*scenario.Pair{
		s.Pair(scenario.PairOptions{Name: "bare", Annotations: map[string]string{keys.WarmUp: "0s"}}),
		s.Pair(scenario.PairOptions{Name: "protected"}),
	}
	handover := s.Run(scenario.RunOptions{Flags: asInProduction})
	mark := pairs[0].Mark()
	for _, pair := range pairs {
		pair.PatchHPA(0, `{"spec":{"maxReplicas":40}}`)
		pair.LoadFor(scenario.AppReplicas)
		pair.WarmUp(thrice, warmUp)
		handover.AwaitSeen(pair)
		pair.Release(scenario.Green, "shop:2")
	}
	time.Sleep(afterRelease)
	figures := map[string]float64{}
	for _, pair := range pairs {
		most := scenario.Most(pair.Since(mark), func(m checks.Moment) int { return m.Slots[scenario.Green].Replicas })
		figures[pair.Name+"-most"], figures[pair.Name+"-at-end"] = float64(most), float64(*pair.Deployment(scenario.Green).Spec.Replicas)
	}
	report(b, figures)
}

// BenchmarkProtectionSpeed takes turns between a bare and a protected rollout, of pods that mislead nobody.
func BenchmarkProtectionSpeed(b *testing.B) {
	t := newTwins(b, scenario.OnCPU, time.Second)
	var bare, protected []time.Duration
	var writes, withEvents int
	for i := range max(1, 5 / *shrink) {
		image := fmt.Sprint("shop:", i+2)
		bare = append(bare, t.roll(t.bare, image))
		mark := t.protected.Mark()
		protected = append(protected, t.roll(t.protected, image))
		t.protected.AwaitGivenBack()
		writes, withEvents = max(writes, len(t.protected.Writes(mark))), max(withEvents, len(t.protected.Since(mark).Writes))
	}
	if writes == 0 {
		b.Fatal("no rollout was protected")
	}
	report(b, map[string]float64{
		"s-bare": quantile(bare, 0.5).Seconds(), "s-protected": quantile(protected, 0.5).Seconds(),
		"ratio": float64(quantile(protected, 0.5)) / float64(quantile(bare, 0.5)), "writes": float64(writes), "writes-with-events": float64(withEvents),
	})
}

// roll replaces the pods one by one, and times that from the edit until the last old pod is gone.
func (t twins) roll(app *scenario.App, image string) time.Duration {
	app.Patch(`{"spec":{"strategy":{"rollingUpdate":{"maxSurge":1,"maxUnavailable":0}}}}`)
	mark := app.Mark()
	began := time.Now()
	app.Release(image)
	app.AwaitRolledOut(scenario.AppReplicas)
	t.Await("the old pods to be gone", func() bool { return app.Now().Pods() == scenario.AppReplicas })
	return lastPodChange(app.Since(mark)).Sub(began)
}

// BenchmarkProtectionLoad doubles the load on rollouts, each at another point of the HPA's real tick,
// and times how soon their counts follow. It fails if one takes more than two ticks.
func BenchmarkProtectionLoad(b *testing.B) {
	const (
		tick    = 15 * time.Second
		doubled = 2 * scenario.AppReplicas
	)
	s := scenario.Alone(b, plane.Options{WatchCache: true, HPASyncPeriod: tick})
	s.Patience = 2 * time.Minute
	apps := make([]*scenario.App, max(1, 10 / *shrink))
	for i := range apps {
		apps[i] = s.App(scenario.AppOptions{Name: fmt.Sprint("web", i), Annotations: scenario.Protect(warmUp)})
		apps[i].Patch(`{"spec":{"strategy":{"rollingUpdate":{"maxSurge":1,"maxUnavailable":0}}}}`)
		apps[i].WarmUp(thrice, warmUp)
	}
	handover := s.Run(scenario.RunOptions{Flags: asInProduction})
	s.Node.SetDelays(s.Namespace, 20*time.Second, 0)
	for _, app := range apps {
		handover.AwaitPhase(app.Pair, machine.Steady)
		app.Release("shop:2")
	}
	time.Sleep(tick)
	marks := make([]checks.Mark, len(apps))
	for i, app := range apps {
		marks[i] = app.Mark()
		app.LoadFor(doubled)
		time.Sleep(tick / time.Duration(len(apps)))
	}
	// One pod short is within the HPA's tolerance.
	followed := func(m checks.Moment) bool { return m.Slots[scenario.Blue].Replicas >= doubled-1 }
	var took []time.Duration
	var most int
	for i, app := range apps {
		s.Await("the count to follow the load", func() bool { return followed(app.Now()) })
		if !app.Frozen() {
			b.Fatalf("%s was no longer protected", app.Name)
		}
		moments := app.Since(marks[i]).Moments()
		took, most = append(took, moments[slices.IndexFunc(moments, followed)].Time.Sub(marks[i].Time)), max(most, app.Replicas())
	}
	if slices.Max(took) > 2*tick {
		b.Errorf("the counts followed after %v", took)
	}
	report(b, map[string]float64{"s-median": quantile(took, 0.5).Seconds(), "s-longest": slices.Max(took).Seconds(), "most": float64(most)})
}

// BenchmarkProtectionMemory runs no controller, as BenchmarkMemory. It counts writes from the start of the process.
func BenchmarkProtectionMemory(b *testing.B) {
	fleet := 10000 / *shrink
	s := scenario.Alone(b, plane.Options{WatchCache: true})
	s.Patience = 10 * time.Minute
	s.Plane.StopControllers()
	s.Node.Stop()
	each(s, 0, fleet, func(w string) error { return createProtected(s, w) })

	front := s.Proxy()
	writes := front.Inject(func(r proxy.Request) bool {
		reads := r.Verb == "get" || r.Verb == "list" || r.Verb == "watch"
		return !reads && r.Resource != "leases"
	}, proxy.Before(func(r proxy.Request) proxy.Verdict {
		b.Log("at rest:", r)
		return proxy.Pass
	}))
	began := time.Now()
	handover := s.Run(scenario.RunOptions{Flags: asInProduction, Proxy: front})
	s.Await("every workload to be shown", func() bool {
		time.Sleep(time.Second) // the text is long, and the cores are few
		_, text := handover.Get("/metrics")
		return strings.Count(text, "\nhandover_workload_phase{") == fleet
	})
	started := time.Since(began)
	time.Sleep(20 * time.Second)
	useAPI(b, handover)
	report(b, map[string]float64{"MiB": memory(b, handover.Process(), "VmHWM"), "s-to-start": started.Seconds(), "writes": float64(writes.Hits())})
}

func createProtected(s *scenario.Scenario, workload string) error {
	apps, d := s.Plane.Client.AppsV1(), slotOf(workload, "blue", 2)
	d.Annotations = map[string]string{keys.Protect: "true"}
	d, err := apps.Deployments(s.Namespace).Create(s.Ctx, d, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	owner := metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment"))
	_, replicaSet := apps.ReplicaSets(s.Namespace).Create(s.Ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: d.Name + "-5d4f8b7c9", Labels: d.Labels, OwnerReferences: []metav1.OwnerReference{*owner}},
		Spec:       appsv1.ReplicaSetSpec{Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: d.Spec.Template},
	}, metav1.CreateOptions{})
	const atRest = `{"status":{"observedGeneration":1,"replicas":2,"updatedReplicas":2,"readyReplicas":2,"availableReplicas":2}}`
	_, status := apps.Deployments(s.Namespace).Patch(s.Ctx, d.Name, types.MergePatchType, []byte(atRest), metav1.PatchOptions{}, "status")
	_, hpa := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).Create(s.Ctx, hpaOf(workload, 2), metav1.CreateOptions{})
	return errors.Join(replicaSet, status, hpa)
}
