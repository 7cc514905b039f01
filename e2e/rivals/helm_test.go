//go:build e2e

package rivals

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/e2e/internal/tools"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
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

// awaitUnownedMinimum waits until an HPA has a minimum of Handover's, and an apply can take any field of both.
func (s *story) awaitUnownedMinimum(hpa int, minimum int32) {
	s.Helper()
	s.Await("a minimum with no owner", func() bool {
		return *s.web.HPA(hpa).Spec.MinReplicas == minimum && !scenario.OwnsSpec(s.web.HPA(hpa)) && !scenario.OwnsSpec(s.web.HPA(1-hpa))
	})
}

func (s *story) neverStalled() {
	s.Helper()
	if history := s.handover.Do("history", "web"); strings.Contains(history, string(machine.Stalled)) {
		s.Fatalf("it has stalled:\n%s", history)
	}
}

func TestHelmChangesTheFieldsThatAHandoverTouchedWithNoConflict(t *testing.T) {
	t.Parallel()
	s := install(t, "autoscalers.blue=blue,autoscalers.green=green,active=blue,replicas.blue=3,replicas.green=0")
	mustHelm(s.Scenario, "--set", "images.green="+second)
	s.web.PatchHPA(0, `{"metadata":{"annotations":{"handover.dev/active":"green"}}}`)
	s.finish(record.Completed, threeOn(green))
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
	s.web.Annotate(blue, "handover.dev/settle", "1h")
	s.allowReady(1)
	mustHelm(s.Scenario, "--set", "active=green,images.green="+second)
	s.web.HPAs[0].Annotations[active] = "green"
	s.awaitHalfway()

	// Each upgrade takes the minimum back, and the hold goes on.
	for range machine.MostReverts + 2 {
		mustHelm(s.Scenario, "--set", "minReplicas=2")
		s.awaitUnownedMinimum(0, 1)
	}
	s.neverStalled()
	if !s.paused(0) {
		t.Error("the upgrade has thawed the HPA")
	}
	s.Node.SetNeverReady(s.Namespace, nil)
	s.awaitUnownedMinimum(1, 3)
	mustHelm(s.Scenario, "--set", "minReplicas=2")
	s.awaitUnownedMinimum(1, 3)
	s.endSettling()
	s.expectOfHPAs(func(hpa *autoscalingv2.HorizontalPodAutoscaler) { *hpa.Spec.MinReplicas = 2 })
	s.finish(record.Completed, threeOn(green))

	// The minimum is Helm's again, so it goes with its line in the chart.
	mustHelm(s.Scenario, "--set", "minReplicas=0")
	for i := range s.web.HPAs {
		if hpa := s.web.HPA(i); *hpa.Spec.MinReplicas != 1 {
			t.Errorf("HPA %s has kept the minimum %d", hpa.Name, *hpa.Spec.MinReplicas)
		}
	}
}

func TestHelmReleasesAgainWhileTheLastReleaseSettles(t *testing.T) {
	t.Parallel()
	s := install(t, "autoscalers.blue=blue,autoscalers.green=green,active=blue,minReplicas=2")
	s.web.Annotate(blue, "handover.dev/settle", "1h")
	for i := range 2 * machine.MostReverts {
		slot, image := []string{"green", "blue"}[i%2], fmt.Sprint("shop:v", i)
		mustHelm(s.Scenario, "--set", fmt.Sprintf("active=%s,images.%[1]s=%s", slot, image))
		s.handover.Do("wait", "web", "--image", image)
		s.awaitUnownedMinimum(1-i%2, 3)
	}
	s.neverStalled()
}

func TestAChartThatDisablesScalingDownInMidHandoverKeepsThat(t *testing.T) {
	t.Parallel()
	s := install(t, "autoscalers.blue=blue,autoscalers.green=green,active=blue")
	s.allowReady(1)
	mustHelm(s.Scenario, "--set", "active=green,images.green="+second)
	s.web.HPAs[0].Annotations[active] = "green"
	s.awaitHalfway()
	mustHelm(s.Scenario, "--set", "selectPolicy=Disabled")
	s.expectOfHPAs(func(hpa *autoscalingv2.HorizontalPodAutoscaler) {
		hpa.Spec.Behavior.ScaleDown.SelectPolicy = new(autoscalingv2.DisabledPolicySelect)
	})
	s.finish(record.Completed, threeOn(green))
}

func TestALoneHPAThatHelmPointsBackIsBroughtAcrossAgain(t *testing.T) {
	t.Parallel()
	s := install(t, "autoscalers.web=blue")
	mustHelm(s.Scenario, "--set", "images.green="+second)
	s.finish(record.Completed, threeOn(green))

	s.mark = s.web.Mark()
	mustHelm(s.Scenario, "--set", "minReplicas=2")
	s.expectOfHPAs(func(hpa *autoscalingv2.HorizontalPodAutoscaler) { *hpa.Spec.MinReplicas = 2 })
	s.finish(record.Completed, scenario.Expect{On: green, Floor: 3, Ceiling: 3})
	s.AwaitEvent("HandoverStarted", "HPA web targets blue, which is not the active Deployment")
}
