//go:build e2e

package guards

import (
	"fmt"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/handover-dev/handover/e2e/internal/actors"
)

// fight has an operator put a count back to 1, below the HPA's minimum of 2.
func (s *story) fight(name string, times int) *actors.Reverter {
	s.Helper()
	reverter, err := actors.RevertReplicas(s.Ctx, s.Plane, s.Namespace, name, 1, actors.RevertOptions{FieldManager: "shop-operator", Times: times})
	s.Must(err)
	return reverter
}

func TestReplicaFight(t *testing.T) {
	s := begin(t)
	s.run(impatient)
	for _, name := range []string{"restarted", "web"} {
		s.autoscaled(name, 1, 2, 5)
		s.awaitNumber(deployments, name, "spec.replicas", 2)
		s.setRepair(deployments, name, true)
	}
	s.fight("restarted", 1)
	s.AwaitEvent("ReplicasReset", "shop-operator reset Deployment restarted from 2 to 1")

	operator := s.fight("web", 0)
	f := s.found("ReplicaFight", "Deployment", "web", "shop-operator keeps setting Deployment web to 1", "kube-controller-manager, for HPA web, to 2")
	if f.Writer != "shop-operator" {
		t.Errorf("the writer is %q", f.Writer)
	}
	s.only("ReplicaFight web")
	operator.Stop()
	s.cleared("ReplicaFight", "Deployment", "web")
	s.wroteNothing()
	if resets, fights := s.events("ReplicasReset", "restarted"), s.events("ReplicaFight", "restarted"); resets != 1 || fights != 0 {
		t.Errorf("one reset gave %d Events of a reset and %d of a fight", resets, fights)
	}
}

// javaOperator keeps an HPA's target at a quantity, which it compares as text. Like the Java
// operator SDK, it marks each update with the version that it replaced.
func (s *story) javaOperator(name, quantity string) (stop func()) {
	s.add(deployments, name, pods(name, 1))
	metrics := fmt.Sprintf(`metrics: [{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: %q}}}]`, quantity)
	s.add(hpas, name, scales(deployments, name, 1, 3)+"\n  "+metrics)
	return s.operate(func() error {
		hpa, err := s.api(hpas).Get(s.Ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		stored, _, _ := unstructured.NestedSlice(hpa.Object, "spec", "metrics")
		if text, _, _ := unstructured.NestedString(stored[0].(map[string]any), "resource", "target", "averageValue"); text == quantity {
			return nil
		}
		return s.patchAs("fabric8", hpas, name, fmt.Sprintf("{metadata: {annotations: {javaoperatorsdk.io/previous: %q}}, spec: {%s}}", hpa.GetResourceVersion(), metrics))
	})
}

func TestAutoscalerChurn(t *testing.T) {
	s := begin(t)
	s.run(impatient)
	s.javaOperator("healthy", "1k")
	var statuses atomic.Int32
	s.operate(func() error {
		api := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace)
		hpa, err := api.Get(s.Ctx, "healthy", metav1.GetOptions{})
		if err == nil {
			hpa.Status.CurrentReplicas = statuses.Load() + 2
			_, err = api.UpdateStatus(s.Ctx, hpa, metav1.UpdateOptions{})
		}
		if err == nil {
			statuses.Add(1)
		}
		return err
	})
	s.Await("many changes of status", func() bool { return statuses.Load() >= 10 })

	stop := s.javaOperator("web", "1000")
	s.found("AutoscalerChurn", "HorizontalPodAutoscaler", "web", "fabric8 keeps rewriting", "1k")
	s.only("AutoscalerChurn web")
	stop()
	s.cleared("AutoscalerChurn", "HorizontalPodAutoscaler", "web")
	s.wroteNothing()
	if count := s.events("AutoscalerChurn", "healthy"); count > 0 {
		t.Error("changes of status were taken for churn")
	}
}
