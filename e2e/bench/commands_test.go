//go:build e2e

package bench

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// BenchmarkCommands counts the requests of commands, watches included, with no coordinator.
// No controller runs, so no rollout ends.
func BenchmarkCommands(b *testing.B) {
	s := scenario.Alone(b, plane.Options{})
	s.Patience = 5 * time.Minute
	s.Plane.StopControllers()
	s.Node.Stop()
	between := s.Proxy()
	requests := func(code int, args ...string) float64 {
		counted := between.Count(proxy.All)
		defer counted.Remove()
		scenario.MustExit(b, s.Ask(append(args, "--kubeconfig", s.Kubeconfig(plane.Privileged("person"), between.URL))...), code)
		return float64(counted.Hits())
	}
	create := func(name string) (*appsv1.Deployment, error) {
		return s.Plane.Client.AppsV1().Deployments(s.Namespace).Create(s.Ctx, slotOf(name, "blue", 2), metav1.CreateOptions{})
	}
	d, err := create("api")
	s.Must(err)
	figures := map[string]float64{"explain-requests-alone": requests(0, "explain", "deployment/"+d.Name)}

	each(s, 0, 3000, func(name string) error {
		_, err := create(name)
		return err
	})
	figures["explain-requests-among-3000"] = requests(0, "explain", "deployment/"+d.Name)
	figures["status-requests-among-3000"] = requests(0, "status")

	pods := s.Plane.Client.CoreV1().Pods(s.Namespace)
	each(s, 0, 5000, func(name string) error {
		pod, err := pods.Create(s.Ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: d.Spec.Template.Labels}, Spec: d.Spec.Template.Spec}, metav1.CreateOptions{})
		if err == nil {
			pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted"}
			_, err = pods.UpdateStatus(s.Ctx, pod, metav1.UpdateOptions{})
		}
		return err
	})
	const timedOut, length = 3, time.Minute
	figures["wait-requests/s"] = requests(timedOut, "wait", "deployment/"+d.Name, "--timeout", length.String()) / length.Seconds()
	report(b, figures)
}
