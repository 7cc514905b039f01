//go:build e2e

package guards

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// kthena binds a ModelServing at zero. With no pod to ask, its autoscaler can only enforce the minimum.
func (s *story) kthena(name, source string) {
	s.add(modelServings, name, "spec: {replicas: 0}")
	s.add(bindings, name, fmt.Sprintf(`spec:
  policyRef: {name: queue}
  homogeneousTarget:
    target: {targetRef: {kind: ModelServing, name: %s}, metricSources: {waiting: {%s}}}
    minReplicas: 0
    maxReplicas: 4`, name, source))
	s.operate(func() error {
		binding, err := s.api(bindings).Get(s.Ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return s.keep("kthena", modelServings, name, "spec.replicas", number(binding.Object, "spec.homogeneousTarget.minReplicas"))
	})
}

func TestKthenaAtZero(t *testing.T) {
	s := begin(t, modelServings, bindings)
	s.kthena("healthy", "prometheus: {query: up}")
	s.kthena("llama", "pod: {port: 8100}")
	s.run(impatient)

	s.found("StuckAtZero", "AutoscalingPolicyBinding", "llama", "ModelServing llama", "minReplicas to 1")
	s.only("StuckAtZero llama")
	s.wroteNothing()

	s.setRepair(bindings, "llama", true)
	s.awaitNumber(modelServings, "llama", "spec.replicas", 1)
	s.AwaitEvent("Repaired", "from 0 to 1")
	s.handover.AwaitMetric(1, "handover_repairs_total", `finding="StuckAtZero"`, `result="ok"`)
	s.only()
}

func TestAdminScalesToZeroBesideKEDA(t *testing.T) {
	s := begin(t, scaledObjects)
	s.add(scaledObjects, "idle", "spec: {scaleTargetRef: {name: idle}}")
	s.add(deployments, "idle", pods("idle", 0))
	s.add(hpas, "by-keda", s.ownedBy(scaledObjects, "idle")+scales(deployments, "idle", 1, 5))
	s.Pair(scenario.PairOptions{Name: "pair", Layout: scenario.HPAPerSlot, Replicas: 2})
	s.autoscaled("web", 2, 2, 10)
	s.run(impatient)
	s.patch(deployments, "web", "spec: {replicas: 0}")

	if f := s.found("StuckAtZero", "Deployment", "web", "--replicas=2"); f.Writer != "person" {
		t.Errorf("the writer is %q", f.Writer)
	}
	s.only("StuckAtZero web")
	s.wroteNothing()

	s.setRepair(hpas, "web", true)
	s.awaitNumber(deployments, "web", "spec.replicas", 2)
	s.only()
}

const repairNamed = `
guards: {patience: 1s, repair: [StuckAtZero]}
workloads: [{name: named, deployments: [named]}]`

func TestConfigRepairsNamedWorkloadsOnly(t *testing.T) {
	s := begin(t)
	s.autoscaled("stranger", 0, 1, 3)
	s.autoscaled("named", 0, 1, 3)
	s.run(repairNamed, "--dry-run")
	s.handover.AwaitLog("would scale Deployment named from 0 to 1")
	s.outwait()
	if writes := s.AllWrites(); len(writes) > 0 {
		t.Errorf("a dry run wrote: %v", writes)
	}
	s.handover.Stop()

	s.run(repairNamed)
	s.awaitNumber(deployments, "named", "spec.replicas", 1)
	s.outwait()
	s.only("StuckAtZero stranger")
	if writes := s.writes(); len(writes) != 1 || writes[0].Name != "named" || writes[0].Subresource != "scale" {
		t.Errorf("want one write, to named/scale: %v", writes)
	}
}

func TestRepairGivesWay(t *testing.T) {
	s := begin(t)
	s.autoscaled("web", 0, 1, 3)
	s.setRepair(deployments, "web", true)
	_, err := actors.RevertReplicas(s.Ctx, s.Plane, s.Namespace, "web", 0, actors.RevertOptions{FieldManager: "downscaler"})
	s.Must(err)
	s.run(impatient)

	s.AwaitEvent("RepairStopped", "undone each time")
	s.found("StuckAtZero", "Deployment", "web", "stopped after 3 tries", "downscaler")
	s.outwait()
	applied := 0
	for _, w := range s.writes() {
		if w.Applied() && strings.Contains(string(w.Body), "resourceVersion") {
			applied++
		}
	}
	if applied != 3 {
		t.Errorf("want three writes, each with a precondition: %v", s.writes())
	}
}
