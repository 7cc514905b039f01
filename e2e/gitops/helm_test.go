//go:build e2e

package gitops

import (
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
	"github.com/handover-dev/handover/internal/output/status"
)

// upgrade installs or upgrades testdata/chart with --wait, keeping the values of earlier calls.
func (s *story) upgrade(values string, flags ...string) (output string, err error) {
	s.Helper()
	return s.helm(append([]string{"upgrade", "--install", "shop", "testdata/chart", "--reuse-values", "--wait", "--timeout", s.Patience.String(), "--set", values}, flags...)...)
}

func (s *story) helm(args ...string) (output string, err error) {
	s.Helper()
	helm, err := tools.Path(s.Ctx, tools.Helm)
	s.Must(err)
	cmd := exec.CommandContext(s.Ctx, helm, append(args, "-n", s.Namespace)...)
	cmd.Env = []string{"HOME=" + s.TempDir(), "KUBECONFIG=" + s.Kubeconfig(plane.Privileged("pipeline"), "")}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s *story) mustUpgrade(values string, flags ...string) {
	s.Helper()
	if output, err := s.upgrade(values, flags...); err != nil {
		s.Fatalf("helm --set %s: %v\n%s", values, err, output)
	}
}

func (s *story) awaitHeld(isFrozen bool, minimum int32) {
	s.Helper()
	s.Await(fmt.Sprintf("a minimum of %d, frozen: %t", minimum, isFrozen), func() bool {
		hpa := s.web.HPA(0)
		return scenario.IsFrozen(hpa) == isFrozen && *hpa.Spec.MinReplicas == minimum && !scenario.OwnsSpec(hpa)
	})
}

func TestHelmUpgradesAProtectedAppAndWaits(t *testing.T) {
	t.Parallel()
	s := &story{Scenario: scenario.New(t)}
	s.web = s.Follow("web", [2]string{"web", "none"}, labels.Set{"app": "web"})
	s.mustUpgrade("image=" + scenario.FirstImage)
	hpa, err := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).Get(s.Ctx, "web", metav1.GetOptions{})
	s.Must(err)
	s.web.HPAs = append(s.web.HPAs, hpa)
	s.handover = s.Run(scenario.RunOptions{})
	s.handover.AwaitPhase(s.web, machine.Steady)
	s.mark = s.web.Mark()

	// The chart's warm-up of an hour has the second upgrade begin and end under the freeze.
	s.mustUpgrade("image=" + second)
	s.awaitFrozen()
	s.mustUpgrade("image=shop:3")
	s.mustBeFrozen()
	s.web.Annotate(blue, settle, "0s")
	s.mustUpgrade("warmUp=0s")
	s.awaitAsWritten()

	// Once the chart states a policy, each upgrade takes that and the minimum back, and the hold goes on.
	s.mustUpgrade("selectPolicy=Min,warmUp=1h")
	s.web.HPAs[0] = s.web.HPA(0)
	s.web.Annotate(blue, settle, "1h")
	s.mustUpgrade("image=shop:4")
	s.awaitHeld(true, 1)
	s.mustUpgrade("image=shop:5")
	s.awaitHeld(true, 1)
	s.handover.AwaitStatus(s.web, "to find no metrics", func(w status.Workload) bool { return strings.Contains(w.Protection, "cannot be judged") })
	s.web.LoadFor(1)
	s.handover.AwaitStatus(s.web, "to know the load", func(w status.Workload) bool {
		return strings.Contains(w.Protection, "warm-up, at ") && strings.Contains(w.Protection, "It is raised if")
	})
	s.web.LoadFor(3)
	s.awaitHeld(true, 3)
	s.mustUpgrade("warmUp=0s")
	s.awaitHeld(false, 3)
	s.mustUpgrade("config=")
	s.awaitHeld(false, 3)
	s.web.Annotate(blue, settle, "0s")
	s.awaitAsWritten()
	if policy := *s.web.HPA(0).Spec.Behavior.ScaleDown.SelectPolicy; policy != autoscalingv2.MinChangePolicySelect {
		t.Errorf("the policy ends as %s", policy)
	}
}

func TestAnUpgradeOfTheIdleOriginalIsNoSuccess(t *testing.T) {
	t.Parallel()
	s := &story{Scenario: scenario.New(t)}
	s.web = s.Follow("web", [2]string{"web", "web-b"}, labels.Set{"app": "web"})
	s.mustUpgrade("warmUp=0s,image=" + scenario.FirstImage)
	s.handover = s.Run(scenario.RunOptions{Config: "defaults: {settle: 0s}"})
	scenario.MustExit(t, s.handover.CLI("init", "web"), 2, "Helm manages web", "-o yaml")

	// This is the pair that an earlier release's init has left.
	s.Paste("handover init web -n " + s.Namespace + " -o yaml | kubectl apply --server-side --force-conflicts --field-manager=earlier -f -")
	s.handover.Do("release", "web", "--image", second)
	s.handover.Do("wait", "web", "--settled")
	s.mustUpgrade("config=changed", "--force-conflicts")
	scenario.MustExit(t, s.handover.CLI("wait", "deployment/web"), 1, "does not serve the template that was")
	finding := s.handover.AwaitFinding("IdleSlotEdited")
	scenario.MustExit(t, s.handover.CLI("wait", "web"), 1, "IdleSlotEdited", "handover release web")
	scenario.MustContain(t, finding.Message, "nothing ships it")
	s.handover.Paste(finding.Cure)
	s.handover.AwaitNoMetric("handover_finding", `finding="IdleSlotEdited"`)
}
