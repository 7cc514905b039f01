//go:build e2e

package rivals

import (
	"context"
	"os/exec"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/e2e/internal/tools"
	"github.com/handover-dev/handover/fsm"
)

// helm installs or upgrades testdata/chart, keeping the values of earlier calls.
func helm(s *scenario.Scenario, args ...string) (output string, err error) {
	s.Helper()
	return runHelm(s, append([]string{"upgrade", "--install", "--reuse-values", "shop", "testdata/chart"}, args...)...)
}

func runHelm(s *scenario.Scenario, args ...string) (output string, err error) {
	s.Helper()
	path, err := tools.Path(s.Ctx, tools.Helm)
	s.Must(err)
	ctx, cancel := context.WithTimeout(s.Ctx, s.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, append(args, "-n", s.Namespace)...)
	cmd.Env = []string{"HOME=" + s.TempDir(), "KUBECONFIG=" + s.Kubeconfig(plane.Privileged("pipeline"), "")}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func mustHelm(s *scenario.Scenario, args ...string) {
	s.Helper()
	if output, err := helm(s, args...); err != nil {
		s.Fatalf("helm %v: %v\n%s", args, err, output)
	}
}

// install leaves three replicas on blue. Unless the values give counts, both slots begin with one
// pod, and are then scaled by hand.
func install(t *testing.T, values string) *story {
	t.Helper()
	s := scenario.New(t)
	web := s.Follow("web", [2]string{"blue", "green"}, labels.Set{"app": "web"})
	mustHelm(s, "--set", values)
	web.Scale(blue, 3)
	web.Scale(green, 0)
	web.AwaitCounts(3, 0)
	hpas, err := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).List(s.Ctx, metav1.ListOptions{})
	s.Must(err)
	for i := range hpas.Items {
		web.HPAs = append(web.HPAs, &hpas.Items[i])
	}
	return watch(s, web, scenario.RunOptions{})
}

func (s *story) expectOfHPAs(edit func(*autoscalingv2.HorizontalPodAutoscaler)) {
	for _, hpa := range s.web.HPAs {
		edit(hpa)
	}
}

func TestHelmChangesTheFieldsThatAHandoverTouchedWithNoConflict(t *testing.T) {
	t.Parallel()
	s := install(t, "autoscalers.blue=blue,autoscalers.green=green,active=blue,replicas.blue=3,replicas.green=0")
	mustHelm(s.Scenario, "--set", "images.green="+second)
	s.web.PatchHPA(0, `{"metadata":{"annotations":{"handover.dev/active":"green"}}}`)
	s.finish(fsm.Completed, threeOn(green))
	s.handover.Stop()

	// With the copy stopped, the HPAs may trade targets and set nothing off.
	mustHelm(s.Scenario, "--set", "active=green,minReplicas=2,replicas.blue=2,replicas.green=4,autoscalers.blue=green,autoscalers.green=blue")
	s.web.AwaitCounts(2, 4)
	if spec := s.web.HPA(1).Spec; *spec.MinReplicas != 2 || spec.ScaleTargetRef.Name != "blue" {
		t.Errorf("the upgrade left green's HPA as %+v", spec)
	}
}

func TestHelmReleasesByTheDeclaredSlot(t *testing.T) {
	t.Parallel()
	s := install(t, "autoscalers.blue=blue,autoscalers.green=green,active=blue")
	s.allowReady(1)
	mustHelm(s.Scenario, "--force-conflicts", "--set", "active=green,images.green="+second)
	s.web.HPAs[0].Annotations[active] = "green"
	s.awaitHalfway()

	// A freeze holds no field that this chart states, until it has to lower the minimum.
	mustHelm(s.Scenario, "--set", "minReplicas=2")
	s.Await("the minimum to be lowered", func() bool { return *s.web.HPA(0).Spec.MinReplicas == 1 && s.paused(0) })
	output, err := helm(s.Scenario, "--set", "minReplicas=2")
	if err == nil {
		t.Fatal("an upgrade took a lowered minimum without force")
	}
	mustContain(t, output, `conflict with "handover"`)

	mustHelm(s.Scenario, "--force-conflicts", "--set", "minReplicas=2")
	s.expectOfHPAs(func(hpa *autoscalingv2.HorizontalPodAutoscaler) { *hpa.Spec.MinReplicas = 2 })
	s.finish(fsm.Completed, threeOn(green))
}

func TestALoneHPAThatHelmPointsBackIsBroughtAcrossAgain(t *testing.T) {
	t.Parallel()
	s := install(t, "autoscalers.web=blue")
	mustHelm(s.Scenario, "--force-conflicts", "--set", "images.green="+second)
	s.finish(fsm.Completed, threeOn(green))

	s.mark = s.web.Mark()
	mustHelm(s.Scenario, "--set", "minReplicas=2")
	s.expectOfHPAs(func(hpa *autoscalingv2.HorizontalPodAutoscaler) { *hpa.Spec.MinReplicas = 2 })
	s.finish(fsm.Completed, scenario.Expect{On: green, Floor: 3, Ceiling: 3})
	s.AwaitEvent("HandoverStarted", "HPA web is aimed at the idle slot blue")
}
