//go:build e2e

// Package declared tests the HPAs that the config declares, and its reloading.
package declared

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

// site is a pair, and a copy of Handover whose config is laid out as the kubelet
// lays out a ConfigMap.
type site struct {
	*scenario.Scenario
	web      *scenario.Pair
	handover *scenario.Coordinator
	dir      string
	versions int
}

func rule(autoscaler string) string {
	return "defaults: {settle: 1s}\nworkloads:\n- name: web\n  deployments: [blue, green]\n  autoscaler: " + autoscaler + "\n"
}

func newSite(t *testing.T, layout scenario.Layout, config string) *site {
	t.Helper()
	s := &site{Scenario: scenario.New(t), dir: t.TempDir()}
	s.web = s.Pair(scenario.PairOptions{Layout: layout, Replicas: 4, Labels: map[string]string{"team": "shop"}})
	s.start(config)
	return s
}

func (s *site) start(config string) {
	s.swap(config)
	s.Must(os.Symlink("..data/config.yaml", s.path()))
	s.handover = s.Run(scenario.RunOptions{Flags: []string{"--config", s.path()}})
	s.handover.AwaitSeen(s.web)
}

func (s *site) path() string { return filepath.Join(s.dir, "config.yaml") }

func (s *site) swap(config string) {
	s.Helper()
	s.versions++
	folder := fmt.Sprint("..", s.versions)
	s.Must(os.Mkdir(filepath.Join(s.dir, folder), 0o700))
	s.Must(os.WriteFile(filepath.Join(s.dir, folder, "config.yaml"), []byte(config), 0o600))
	s.Must(os.Symlink(folder, filepath.Join(s.dir, "..next")))
	s.Must(os.Rename(filepath.Join(s.dir, "..next"), filepath.Join(s.dir, "..data")))
}

func (s *site) logged(message string) (count int) {
	for _, line := range s.handover.Log() {
		if line.Message == message {
			count++
		}
	}
	return count
}

// reload returns when a pass with the new config is over.
func (s *site) reload(config string) {
	s.Helper()
	before := s.logged("config reloaded")
	s.swap(config)
	s.Await("the reload", func() bool { return s.logged("config reloaded") > before })
	s.web.Annotate(scenario.Blue, "example.com/version", fmt.Sprint(s.versions))
	s.handover.AwaitSeen(s.web)
}

func (s *site) hpa(name string) *autoscalingv2.HorizontalPodAutoscaler {
	s.Helper()
	hpa, err := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).Get(s.Ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	s.Must(err)
	return hpa
}

func (s *site) awaitBounds(name string, low, high int32) (hpa *autoscalingv2.HorizontalPodAutoscaler) {
	s.Helper()
	s.Await(fmt.Sprintf("HPA %s to allow %d to %d", name, low, high), func() bool {
		hpa = s.hpa(name)
		return hpa != nil && *hpa.Spec.MinReplicas == low && hpa.Spec.MaxReplicas == high
	})
	return hpa
}

func (s *site) deleteHPA(name string) {
	s.Must(s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).Delete(s.Ctx, name, metav1.DeleteOptions{}))
}

func (s *site) writes(mark checks.Mark, resource string) []plane.Write {
	return slices.DeleteFunc(s.web.Since(mark).Writes, func(w plane.Write) bool { return w.Resource != resource || !w.Applied() })
}

const hpas = "horizontalpodautoscalers"

func TestADeclaredHPAIsMadeFollowsAnUpgradeAndIsMadeAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.NoHPA, rule("{maxReplicas: 9}"))
	made := s.awaitBounds("web", 1, 9)
	s.web.LoadFor(4)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))

	mark := s.web.Mark()
	s.web.Release(scenario.Green, "shop:2")
	s.handover.AwaitPhase(s.web, machine.Transferring)
	s.deleteHPA("web")
	s.Await("the HPA to be made again, paused and with its record", func() bool {
		again := s.hpa("web")
		return again != nil && again.UID != made.UID && scenario.IsPaused(again)
	})
	s.Node.SetNeverReady(s.Namespace, nil)
	s.handover.AwaitEnd(s.web, mark, scenario.Green)

	h := s.web.Since(mark)
	s.Must(checks.Capacity(h, 4))
	s.Must(checks.Surge(h, 5))
	s.Must(checks.NoRestarts(h, "shop:2"))
	if end := s.awaitBounds("web", 1, 9); end.Spec.ScaleTargetRef.Name != "green" || end.Annotations[keys.Undo] != "" {
		t.Errorf("the HPA ends on %s with annotations %v", end.Spec.ScaleTargetRef.Name, end.Annotations)
	}
	s.web.LoadFor(6)
	s.web.AwaitCounts(0, 6)
	s.handover.StaysQuiet(s.web)

	s.swap("workloads: []\n")
	s.Await("the HPA to be deleted with its rule", func() bool { return s.hpa("web") == nil })
}

func TestAWorkloadAtZeroStartsFromTheMinimum(t *testing.T) {
	t.Parallel()
	s := &site{Scenario: scenario.New(t), dir: t.TempDir()}
	s.web = s.Pair(scenario.PairOptions{Layout: scenario.NoHPA, Replicas: 1})
	s.web.Scale(scenario.Blue, 0)
	s.web.AwaitCounts(0, 0)
	s.start(rule("{minReplicas: 3, maxReplicas: 5}"))
	s.web.AwaitCounts(3, 0)
	s.AwaitEvent("StartedFromZero", "from 0 to 3")
}

func TestOnlyTheBoundsOfAnExistingHPAAreSet(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.LoneHPA, rule("{maxReplicas: 7}"))
	name := s.web.HPAs[0].Name
	s.awaitBounds(name, 2, 7)
	s.web.LoadFor(5)
	s.web.AwaitCounts(5, 0)

	mark := s.web.Mark()
	s.reload(rule("{minReplicas: 3, maxReplicas: 8, behavior: {scaleUp: {selectPolicy: Disabled}}}"))
	if hpa := s.awaitBounds(name, 3, 8); *hpa.Spec.Behavior.ScaleUp.SelectPolicy == autoscalingv2.DisabledPolicySelect {
		t.Error("the behavior of an HPA that is not ours was changed")
	}
	s.handover.AwaitFinding("DeclarationIgnored")
	s.AwaitSyncs(2)
	s.Must(checks.NoRestarts(s.web.Since(mark)))
	s.Must(checks.Capacity(s.web.Since(mark), 5))

	s.reload(rule("{minReplicas: 9}"))
	s.awaitBounds(name, 9, 9)
	s.AwaitEvent("AutoscalerUpdated", "above the maximum of 8")

	s.reload("workloads:\n- {name: web, deployments: [blue, green]}\n")
	s.AwaitSyncs(2)
	if scales := s.writes(mark, "deployments"); len(scales) > 0 {
		t.Errorf("a count that the HPA chose was overwritten: %v", scales)
	}
	all, err := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).List(s.Ctx, metav1.ListOptions{})
	if s.Must(err); len(all.Items) != 1 || all.Items[0].UID != s.web.HPAs[0].UID {
		t.Errorf("want only the user's own HPA, got %d", len(all.Items))
	}
}

// fiveSources has value and averageValue wherever a source takes them.
func fiveSources(a, b, more string) string {
	target := func(kind, key, value string) string {
		return fmt.Sprintf("target: {type: %s, %s: %s}", kind, key, value)
	}
	average, whole := target("AverageValue", "averageValue", a), target("Value", "value", b)
	const object = "describedObject: {apiVersion: v1, kind: Service, name: web}"
	return rule("{maxReplicas: 9, " + more + "metrics: [" + strings.Join([]string{
		"{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}",
		"{type: Resource, resource: {name: memory, " + average + "}}",
		"{type: ContainerResource, containerResource: {name: memory, container: app, " + average + "}}",
		"{type: Pods, pods: {metric: {name: rps}, " + average + "}}",
		"{type: Object, object: {metric: {name: hits}, " + object + ", " + whole + "}}",
		"{type: Object, object: {metric: {name: misses}, " + object + ", " + average + "}}",
		"{type: External, external: {metric: {name: lag, selector: {matchLabels: {q: a}}}, " + whole + "}}",
		"{type: External, external: {metric: {name: depth}, " + average + "}}",
	}, ", ") + "]}")
}

func TestOnlyAChangeOfMeaningCausesAWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.NoHPA, fiveSources("1000", "1.5", ""))
	s.awaitBounds("web", 1, 9)
	for _, step := range []struct {
		config string
		writes int
	}{
		{fiveSources("1k", "1500m", ""), 0},
		{fiveSources(`"1000"`, `"1.5"`, "minReplicas: 1, behavior: {}, "), 0},
		{fiveSources("1001", "1.5", ""), 1},
		{fiveSources("1001", "1000", ""), 1},
		{fiveSources("1001", "1k", "behavior: {scaleDown: {stabilizationWindowSeconds: 7, tolerance: 0.05}}, "), 1},
		{fiveSources("1001", "1k", "behavior: {scaleUp: {selectPolicy: Max}, scaleDown: {stabilizationWindowSeconds: 7, tolerance: 50m}}, "), 0},
		{rule("{maxReplicas: 9}"), 1},
	} {
		mark := s.web.Mark()
		s.reload(step.config)
		s.Await("the writes", func() bool { return len(s.writes(mark, hpas)) >= step.writes })
		s.handover.Restart()
		s.handover.AwaitSeen(s.web)
		s.reload(step.config + "# again\n")
		if got := s.writes(mark, hpas); len(got) != step.writes {
			t.Fatalf("%d writes, want %d, for\n%s\n%v", len(got), step.writes, step.config, got)
		}
	}
}

func TestABadFileKeepsTheLastGoodConfig(t *testing.T) {
	t.Parallel()
	good := rule("{maxReplicas: 19}")
	s := newSite(t, scenario.NoHPA, good)
	s.awaitBounds("web", 1, 19)
	s.AwaitEvent("AutoscalerCreated", "")
	mark := s.web.Mark()
	inPlace := func(text string) { s.Must(os.WriteFile(s.path(), []byte(text), 0o600)) }
	for _, spoil := range []func(){
		func() { s.swap(strings.Replace(good, "maxReplicas", "maxReplica", 1)) },
		func() { s.swap("") },
		func() { s.swap("# nothing\n") },
		func() { inPlace(good[:strings.Index(good, "9}")]) },
		func() { s.Must(os.Remove(filepath.Join(s.dir, "..data", "config.yaml"))) },
	} {
		spoil()
		s.handover.AwaitMetric(0, "handover_config_healthy")
		s.swap(good)
		s.handover.AwaitMetric(1, "handover_config_healthy")
	}
	s.Must(checks.Quiet(s.web.Since(mark)))

	inPlace(rule("{maxReplicas: 8}"))
	s.awaitBounds("web", 1, 8)
}

func TestARivalForTheBoundsIsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.LoneHPA, rule("{maxReplicas: 10}"))
	_, err := actors.RevertHPA(s.Ctx, s.Plane, s.Namespace, s.web.HPAs[0].Name, actors.RevertOptions{})
	s.Must(err)
	mark := s.web.Mark()
	s.swap(rule("{maxReplicas: 7}"))
	s.AwaitEvent("DeclarationReverted", "gitops")
	s.AwaitSyncs(2)
	if got := s.writes(mark, hpas); len(got) != 4 {
		t.Errorf("%d writes, want one and three answers", len(got))
	}
}

func TestAMilvusComponentGetsItsDeclaredHPA(t *testing.T) {
	t.Parallel()
	s := &site{Scenario: scenario.New(t), dir: t.TempDir()}
	milvus := s.Milvus(actors.MilvusComponents{Image: "milvus:1", QueryNode: &actors.MilvusComponent{Replicas: -1}}, actors.OperatorOptions{})
	s.web = milvus.Component("querynode", "", 1)
	s.start("profiles: [milvus]\nmilvus: {components: {queryNode: {settle: 1s, autoscaler: {minReplicas: 3, maxReplicas: 6}}}}\n")
	s.web.AwaitCounts(3, 0)

	mark := s.web.Mark()
	milvus.Upgrade("milvus:2")
	s.handover.AwaitEnd(s.web, mark, scenario.Green)
	s.Must(checks.Capacity(s.web.Since(mark), 3))
	if target := s.awaitBounds(s.web.Name, 3, 6).Spec.ScaleTargetRef.Name; target != s.web.Slots[scenario.Green] {
		t.Errorf("the HPA ends on %s", target)
	}

	s.Must(milvus.Patch(s.Ctx, `{"spec":{"components":{"queryNode":{"replicas":2}}}}`))
	s.Await("the HPA to go, now that the operator scales", func() bool { return s.hpa(s.web.Name) == nil })
}

func TestAPauseByHandHoldsOnADeclaredHPA(t *testing.T) {
	t.Parallel()
	const behavior = ", behavior: {scaleDown: {stabilizationWindowSeconds: 1}}}"
	s := newSite(t, scenario.NoHPA, rule("{minReplicas: 2, maxReplicas: 8"+behavior))
	before := s.awaitBounds("web", 2, 8)
	s.handover.Do("pause", "hpa/web")
	s.reload(rule("{minReplicas: 2, maxReplicas: 9" + behavior))
	s.awaitBounds("web", 2, 9)
	s.web.LoadFor(7)
	s.AwaitSyncs(3)
	if count := *s.web.Deployment(scenario.Blue).Spec.Replicas; count != 4 || !scenario.IsFrozen(s.hpa("web")) {
		t.Fatalf("the pause does not hold: %d replicas, and %v", count, s.hpa("web").Spec.Behavior)
	}
	if slices.ContainsFunc(s.handover.Log(), func(line scenario.LogLine) bool { return line.Reason == "WriteUndone" }) {
		t.Error("Handover fights itself")
	}

	s.handover.Do("resume", "hpa/web")
	s.web.AwaitAllOn(scenario.Blue, 7)
	if after := s.hpa("web"); after.Spec.Behavior.String() != before.Spec.Behavior.String() {
		t.Errorf("the behavior ends as %v", after.Spec.Behavior)
	}
}
