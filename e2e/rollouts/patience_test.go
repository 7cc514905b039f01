//go:build e2e

package rollouts

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/output/status"
)

// kroxylicious 3345
func TestWaitSeesThatUnprovenPodsStayUp(t *testing.T) {
	t.Parallel()
	w := watched{Scenario: scenario.New(t)}
	w.deploy("unprobed", "shop:1", func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].ReadinessProbe = nil })
	w.deploy("probed", "shop:2")
	w.awaitTwoAvailable("deployments", "probed")
	scenario.MustExit(t, w.Ask("wait", "deployment/probed", "--patience", "1h"), 0)
	w.RestartOnce(w.PodsOf("shop:2")[0])
	scenario.MustExit(t, w.Ask("wait", "deployment/probed", "--patience", "1h", "--timeout", "2s"), 3, "it has restarted")
	scenario.MustExit(t, w.Ask("wait", "deployment/probed", "--patience", "3s"), 0)

	w.setImage("deployments", "unprobed", "shop:3")
	wait := w.Begin("wait", "deployment/unprobed", "--patience", "15s")
	wait.AwaitLine("has no readiness probe")
	w.Crash("shop:3")
	scenario.MustExit(t, wait.End(), 1, "CrashLoop", "exit code 3")
}

// cortex 1989
func TestARetriedPullIsNoFailureWhileItLasts(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.deploy("api", "shop:imagepull", func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(1)) })
	w.awaitState("api", status.Stuck, "ImagePull")
	pod := w.PodsOf("shop:imagepull")[0]
	w.Must(w.Node.Tell(w.Ctx, &pod, "kubelet", corev1.EventTypeNormal, "Pulling", `Pulling image "shop:imagepull"`))
	w.awaitState("api", status.Rolling, "Pulling", "pulling its image again", "not found")
	scenario.MustExit(t, w.Ask("wait", "deployment/api", "--patience", "1s", "--timeout", "3s"), 3, "Pulling")

	w.Must(w.Node.Tell(w.Ctx, &pod, "kubelet", corev1.EventTypeWarning, "Failed", `Failed to pull image "shop:imagepull": not found`))
	w.awaitState("api", status.Stuck, "ImagePull")
}

func TestALaterPodMayFitTheNodeThatIsOnItsWay(t *testing.T) {
	t.Parallel()
	w := newWatched(t)
	w.deploy("later", "shop:unschedulable")
	w.awaitState("later", status.Stuck, "Unschedulable")
	w.deploy("first", "shop:newnode")
	w.awaitState("later", status.Rolling, "Unschedulable", "A node is on its way for another pod")
	scenario.MustExit(t, w.Ask("wait", "deployment/later", "--patience", "1s", "--timeout", "3s"), 3, "on its way")

	for _, pod := range w.PodsOf("shop:unschedulable") {
		w.Must(w.Node.Tell(w.Ctx, &pod, "cluster-autoscaler", corev1.EventTypeNormal, "NotTriggerScaleUp", "pod didn't trigger scale-up: 1 Insufficient cpu"))
	}
	w.awaitState("later", status.Stuck, "Unschedulable")
}
