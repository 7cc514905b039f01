//go:build e2e

package rivals

import (
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// viewer runs commands as someone who may read one namespace, and no Lease.
func (s *story) viewer() func(args ...string) scenario.Result {
	s.Helper()
	viewer := *s.Scenario
	viewer.User = plane.Unprivileged(s.Namespace + "-viewer")
	viewer.Grant(rbacv1.PolicyRule{
		Verbs: []string{"get", "list"}, APIGroups: []string{"apps", "autoscaling", ""},
		Resources: []string{"deployments", "replicasets", "statefulsets", "controllerrevisions", "horizontalpodautoscalers", "pods", "events"},
	})
	env := []string{"KUBECONFIG=" + s.Kubeconfig(viewer.User, "")}
	return func(args ...string) scenario.Result { return s.Exec(env, args...) }
}

func (s *story) awaitOutput(run func(...string) scenario.Result, text string, args ...string) {
	s.Helper()
	s.Await(args[0]+" to say "+text, func() bool {
		result := run(args...)
		return strings.Contains(result.Stdout+result.Stderr, text)
	})
}

func TestCommandsNeedRightsInOneNamespaceOnly(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	run := s.viewer()
	mustExit(t, run("status"), 0, "Read from the cluster alone", "Only namespace "+s.Namespace, "Steady")
	mustExit(t, run("wait", "nobody"), 2, `no workload "nobody"`)

	// A release that no coordinator has begun is not one that is over.
	s.handover.Stop()
	s.allowReady(1)
	s.web.Release(green, second)
	s.awaitOutput(run, "may be a release which has not begun", "wait", "web", "--timeout", "2s")
	s.handover.Start()
	s.awaitHalfway()
	mustExit(t, run("status"), 0, "Transferring")

	s.stall(machine.PodsNotReady)
	s.awaitOutput(run, "Stalled (PodsNotReady)", "status")
	s.handover.Stop()
	mustExit(t, s.Ask("status"), 0, "Stalled (PodsNotReady)", "green has 1 of 2 pods available")
	mustExit(t, run("wait", "web", "--image", second), 1, "stalled (PodsNotReady)")
	mustExit(t, run("explain"), 0, "Stalled: green has")
	mustExit(t, run("explain", "web"), 0, "Stalled: green has", "Deployment "+s.Namespace+"/green", "HorizontalPodAutoscaler web")
	mustExit(t, run("history", "web"), 0, "in flight, from blue to green")

	s.Node.SetNeverReady(s.Namespace, nil)
	s.handover.Start()
	s.handover.Do("continue", "web")
	mustExit(t, run("wait", "web", "--image", second, "--through-stalls"), 0, "web is on green")
	mustExit(t, run("wait", "web", "--settled"), 0, "web is on green")
	mustExit(t, run("history", "web"), 0, "shop:1 to shop:2: completed on green", "Stalled (")
	if entries := s.handover.Do("history", "web"); strings.Contains(entries, "no summary") {
		t.Errorf("some transitions are not beneath their handover:\n%s", entries)
	}
}

func TestAGateShowsWithNoCoordinator(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{Config: "defaults: {steps: [{percent: 30, approval: true}]}"})
	s.web.Release(green, second)
	s.handover.AwaitPhase(s.web, machine.Waiting)
	s.awaitOutput(s.viewer(), "Waiting", "status")
}
