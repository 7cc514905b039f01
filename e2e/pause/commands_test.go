//go:build e2e

package pause

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestTheCommandsTellOfAProtection(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.LoneHPA)
	s.web.Annotate(blue, "handover.dev/protect", "true")
	scenario.MustExit(t, s.Ask("status"), 0, "2-10 on blue, protected")
	handover := s.Run(scenario.RunOptions{Config: "{guards: {patience: 1s}, defaults: {progressDeadline: 1h, warmUp: 1h}, workloads: [{name: bleu, protect: true}]}"})
	s.awaitPhase(handover, "blue", machine.Steady)
	scenario.MustContain(t, handover.AwaitFinding("RuleMatchesNothing").Message, `names "bleu"`)
	scenario.MustContain(t, handover.Do("history", "blue"), "No rollout or pause")
	for _, verb := range [][]string{{"hold"}, {"continue"}, {"abort"}, {"switch", "--to", "green"}} {
		fails(t, handover.CLI(append(verb, "blue")...), "blue is no pair", "handover pause blue -n "+s.Namespace)
	}

	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	s.web.Release(blue, "shop:2")
	s.Await("the page to show the rollout under its protection", func() bool {
		page := s.overview(handover)
		return len(page.Rollouts) == 0 && len(page.Workloads) == 1 && len(page.Workloads[0].Rollouts) == 1 && page.Workloads[0].Group == status.GroupMoving
	})
	s.Await("the freeze", func() bool { return s.awaitPhase(handover, "blue", machine.Protecting).Autoscalers[0].Paused })
	scenario.MustContain(t, handover.Do("status", "blue"), "Protecting", "held for", "The count is held", "deployment/blue")
	scenario.MustExit(t, s.Ask("status", "blue"), 0, "Protecting", "handover restore blue -n "+s.Namespace, "deployment/blue")
	for _, name := range []string{"blue", "deployment/blue", "hpa/web"} {
		scenario.MustContain(t, handover.Do("explain", name), "Phase: Protecting", "Rolling from shop:1 to shop:2", "is held through a rollout")
	}
	scenario.MustContain(t, handover.Do("history", "blue"), "Protecting", "blue is rolling out")
	scenario.MustExit(t, handover.CLI("wait", "blue", "--timeout", "2s"), 3, "timed out")
	succeedsQuietly(t, handover.CLI("resume", "blue"), "held for a rollout")

	handover.Do("pause", "blue")
	succeedsQuietly(t, handover.CLI("resume", "blue"), "its count stays held")
	s.expectDisabled("up down")

	s.Node.SetNeverReady(s.Namespace, nil)
	scenario.MustContain(t, handover.Do("wait", "blue", "--image", "shop:2"), "deployment/blue is rolled out")
	scenario.MustContain(t, handover.Do("restore", "blue"), "blue: restored")
	s.awaitPhase(handover, "blue", machine.Steady)
	s.awaitAsWritten()
}

func TestAStatefulSetIsToldFromADeploymentOfItsName(t *testing.T) {
	t.Parallel()
	const name = "statefulset.blue"
	s := newSite(t, scenario.LoneHPA)
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "blue", Annotations: map[string]string{"handover.dev/protect": "true"}}}
	set.Spec.Replicas, set.Spec.Template = new(int32(2)), s.web.Deployment(blue).Spec.Template
	set.Spec.Template.Labels = map[string]string{"app": "db"}
	set.Spec.Selector = &metav1.LabelSelector{MatchLabels: set.Spec.Template.Labels}
	_, err := s.Plane.Client.AppsV1().StatefulSets(s.Namespace).Create(s.Ctx, set, metav1.CreateOptions{})
	s.Must(err)
	s.web.PatchHPA(0, `{"spec":{"scaleTargetRef":{"kind":"StatefulSet"}}}`)

	scenario.MustExit(t, s.Ask("wait", name), 0, "statefulset/blue is rolled out")
	scenario.MustExit(t, s.Ask("status"), 0, name, "blue 2/2", "protected")
	fails(t, s.Ask("pause", "deployment/blue"), "found no autoscaler")
	handover := s.Run(scenario.RunOptions{})
	s.awaitPhase(handover, name, machine.Steady)
	succeedsQuietly(t, handover.CLI("pause", name, "--reason", "backup"), "hpa/web: paused")
	scenario.MustContain(t, handover.Do("explain", name), "(backup)", "is paused by hand")
	scenario.MustContain(t, handover.Do("explain", "statefulset/blue"), "(backup)", "StatefulSet "+s.Namespace+"/blue")
	scenario.MustContain(t, handover.Do("history", name), "(backup)")
	scenario.MustContain(t, handover.Do("restore", name), name+": restored")
	s.awaitAsWritten()
}
