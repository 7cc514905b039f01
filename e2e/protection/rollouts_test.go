//go:build e2e

package protection

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestARestartAndAnUndoAreProtectedByARule(t *testing.T) {
	t.Parallel()
	s := stage(t, scenario.AppOptions{Labels: map[string]string{"tier": "front"}})
	s.run(scenario.RunOptions{Config: "workloads: [{name: front, selector: tier=front, protect: true, warmUp: 3s, settle: 5s}]"})
	s.begin(func() {
		s.web.Patch(`{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"now"}}}}}`)
	})
	s.finishInFewWrites(replicas, scenario.FirstImage)

	s.mark = s.web.Mark()
	s.begin(func() { s.web.Patch(`{"spec":{"template":{"metadata":{"annotations":null}}}}`) })
	s.finishInFewWrites(replicas)
}

func TestAStatefulSetIsProtectedByItsHPAsAnnotation(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.AppOptions{
		StatefulSet: true, HPAAnnotations: scenario.Protect(warmUp),
		Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleUp: &autoscalingv2.HPAScalingRules{SelectPolicy: new(autoscalingv2.MinChangePolicySelect)}},
	})
	s.midway("shop:2")
	s.finishInFewWrites(replicas)
}

// grafana helm-charts 409
func TestPodsThatAreReplacedByHandAreProtected(t *testing.T) {
	t.Parallel()
	s := stage(t, scenario.AppOptions{StatefulSet: true, Metric: scenario.OnMemory})
	s.web.Patch(`{"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}`)
	s.run(scenario.RunOptions{})
	s.web.Release("shop:2")
	generation := s.Object(s.web.Resource, "web").GetGeneration()
	s.awaitStatus("to see the template", func(w status.Workload) bool { return w.Slots[0].Generation == generation })
	s.AwaitSyncs(2)
	if s.web.Frozen() {
		t.Fatal("it is held before any pod is replaced")
	}
	// The last pod leaves no old one behind. A new one does not start before the freeze.
	for _, pods := range []string{"web-0 web-1 web-2 web-3 web-4", "web-5"} {
		s.begin(func() { s.Paste("kubectl delete pod --wait=false -n " + s.Namespace + " " + pods) })
		s.proceed()
		s.awaitGivenBack()
	}
	s.web.AwaitRolledOut(replicas)
	s.stayedWithin(replicas)
	s.handover.AwaitMetric(2, "handover_transitions_total", `from="Steady"`, `to="Protecting"`)
}

func TestARuleProtectsAWholeNamespace(t *testing.T) {
	t.Parallel()
	s := stage(t, scenario.AppOptions{Labels: map[string]string{}})
	s.run(scenario.RunOptions{Config: "workloads: [{namespace: " + s.Namespace + ", protect: true, warmUp: 3s, settle: 5s}]"})
	s.midway("shop:2")
	s.finishInFewWrites(replicas, "shop:2")
}

func TestLoadThatDoublesInMidRolloutGetsPods(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.AppOptions{})
	s.midway("shop:2")
	s.doubleTheLoad()
	s.AwaitEvent("LoadFollowed", "minimum of 12")
	s.finishInFewWrites(doubled, "shop:2")
}

func TestAnExternalMetricIsFollowedUpAndNotDown(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.AppOptions{Metric: scenario.OnQueue})
	s.midway("shop:2")
	// The HPA's status understates the queue, since it spreads that over the surge too.
	s.doubleTheLoad()
	s.web.LoadFor(2)
	s.Await("the HPA to want fewer pods", func() bool {
		return slices.ContainsFunc(s.web.HPA(0).Status.Conditions, func(c autoscalingv2.HorizontalPodAutoscalerCondition) bool {
			return c.Reason == "ScaleDownLimit" || c.Reason == "TooFewReplicas"
		})
	})
	s.stayedWithin(doubled)
	s.Node.SetDelays(s.Namespace, podDelay, podDelay)
	s.web.AwaitRolledOut(2)
	s.awaitGivenBack()
	s.web.Holds(s.mark, "shop:2")
}

func TestUnreadableMetricsAreSaidAndEndAtTheDeadline(t *testing.T) {
	t.Parallel()
	s := stage(t, scenario.AppOptions{})
	s.run(scenario.RunOptions{Proxy: s.Proxy()})
	s.handover.Proxy.Inject(proxy.Resource("pods"), func(w http.ResponseWriter, r *http.Request, request proxy.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "metrics.k8s.io") {
			proxy.Fail(http.StatusForbidden, metav1.StatusReasonForbidden)(w, r, request, next)
			return
		}
		next.ServeHTTP(w, r)
	})
	s.midway("shop:2")
	s.awaitStatus("to say that it cannot read the metrics", func(w status.Workload) bool {
		return w.Phase == machine.Protecting && strings.Contains(w.Protection, "cannot read the metrics of pods") && strings.Contains(w.Protection, "Forbidden")
	})
	// By now it has been blind for longer than the warm-up, which it allows for.
	s.AwaitSyncs(7)
	s.setDeadline("1s")
	scenario.MustContain(t, s.handover.AwaitStall(s.web.Pair, machine.LoadUnknown).Message, "cannot read the metrics of pods")
	s.scalesAgain("shop:2")
}

func TestAStuckRolloutGivesAutoscalingBack(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.AppOptions{})
	s.midway("shop:imagepull")
	s.proceed()
	if stall := s.handover.AwaitStall(s.web.Pair, machine.RolloutStuck); stall.Cause != "ImagePull" {
		t.Errorf("the stall is %+v", stall)
	}
	s.AwaitEvent("ProtectionStalled", "Next: see why with")
	s.handover.AwaitLog("ProtectionStalled")
	s.handover.AwaitMetric(1, "handover_workload_stalled", `reason="RolloutStuck"`)
	s.awaitGivenBack()
	s.web.Holds(s.mark, "shop:imagepull")

	s.midway("shop:2")
	s.finish(replicas, "shop:imagepull", "shop:2")
}

func TestACrashLoopIsHeldAndFollowsLoadUpToTheDeadline(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.AppOptions{})
	s.midway("shop:crashloop")
	s.proceed()
	s.Await("the crash loop to be reported", func() bool {
		return slices.ContainsFunc(s.handover.Status().Rollouts, func(r status.Rollout) bool { return r.State == status.Stuck })
	})
	s.AwaitSyncs(3)
	s.doubleTheLoad()
	if !s.web.Frozen() {
		t.Error("the HPA was given back before the deadline")
	}
	s.setDeadline("1s")
	if stall := s.handover.AwaitStall(s.web.Pair, machine.RolloutStuck); stall.Cause != "CrashLoop" {
		t.Errorf("the stall is %+v", stall)
	}
	s.scalesAgain("shop:crashloop")
}

func TestAnHPAThatAControllerOwnsIsAFinding(t *testing.T) {
	t.Parallel()
	s := stage(t, scenario.AppOptions{})
	uid := s.Object(s.web.Resource, s.web.Name).GetUID()
	s.web.PatchHPA(0, `{"metadata":{"ownerReferences":[{"apiVersion":"apps/v1","kind":"Deployment","name":"web","controller":true,"uid":"`+string(uid)+`"}]}}`)
	s.run(scenario.RunOptions{})
	scenario.MustContain(t, s.handover.AwaitFinding(string(machine.AutoscalerOwned)).Message, "not protected", "Deployment web")
	s.Node.SetDelays(s.Namespace, untilSeen, podDelay)
	s.web.Release("shop:2")
	s.handover.AwaitStall(s.web.Pair, machine.AutoscalerOwned)
	s.web.Untouched(s.mark)
}

func TestAStatefulSetBelongsToTheShardOfItsLabels(t *testing.T) {
	t.Parallel()
	s := stage(t, scenario.AppOptions{StatefulSet: true, Labels: map[string]string{"shard": "east"}, Annotations: scenario.Protect(warmUp)})
	rest := s.Run(scenario.RunOptions{Flags: []string{"--name", "rest", "--selector", "shard!=east"}})
	s.run(scenario.RunOptions{Flags: []string{"--name", "east", "--selector", "shard=east"}})
	s.midway("shop:2")
	s.handover.AwaitPhase(s.web.Pair, machine.Protecting)
	if shown := rest.Status().Workloads; len(shown) > 0 {
		t.Errorf("the other shard shows %+v", shown)
	}
}
