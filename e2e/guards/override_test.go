//go:build e2e

package guards

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// knative installs one component with an override of 7, whose HPA ships with 1 to 5. Only a fixed
// operator moves those bounds.
func (s *story) knative(name, component string, fixed bool) *atomic.Bool {
	s.add(knativeServings, name, fmt.Sprintf("spec: {workloads: [{name: %s, replicas: 7}]}", component))
	s.add(deployments, component, s.ownedBy(knativeServings, name)+pods(component, 1))
	lowest := map[bool]int{false: 1, true: 7}
	s.add(hpas, component+"-hpa", s.ownedBy(knativeServings, name)+scales(deployments, component, lowest[fixed], lowest[fixed]+4))
	var upgraded atomic.Bool
	upgraded.Store(fixed)
	s.operate(func() error {
		serving, err := s.api(knativeServings).Get(s.Ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		want := int64(1)
		if overrides, _, _ := unstructured.NestedSlice(serving.Object, "spec", "workloads"); upgraded.Load() {
			want = number(overrides[0].(map[string]any), "replicas")
		}
		return s.patchAs("knative-operator", hpas, component+"-hpa", fmt.Sprintf("spec: {minReplicas: %d, maxReplicas: %d}", want, want+4))
	})
	return &upgraded
}

func TestKnativeOverride(t *testing.T) {
	s := begin(t, knativeServings)
	s.knative("healthy", "activator", true)
	upgraded := s.knative("old", "webhook", false)
	s.setRepair(knativeServings, "old", true)
	s.run(impatient)

	s.found("ReplicasOverride", "KnativeServing", "old", "7 replicas of webhook", "webhook-hpa allows 1 to 5", "upgrade")
	s.only("ReplicasOverride old")
	s.wroteNothing()
	if count := s.events("ReplicasOverride", "old"); count != 1 {
		t.Errorf("%d Events, want 1", count)
	}

	upgraded.Store(true)
	s.cleared("ReplicasOverride", "KnativeServing", "old")
}

// The owner's kind arrives after Handover, and the rights to it later still.
func TestOwnerOfAKindThatComesLate(t *testing.T) {
	s := begin(t)
	widgets := kind{s.Namespace + ".example.com", "v1", "Widget", "widgets"}
	s.User = plane.Unprivileged(s.Namespace)
	s.grant("list watch get", deployments, hpas, kind{group: "apps", plural: "replicasets"}, kind{plural: "services"}, kind{plural: "pods"})
	s.grant("create patch", kind{plural: "events"})
	s.add(hpas, "early", scales(widgets, "none", 1, 2))
	s.run(impatient)
	s.found("AutoscalerBlind", "HorizontalPodAutoscaler", "early", `no matches for kind "Widget"`)
	s.only("AutoscalerBlind early")

	s.install(widgets)
	for name, replicas := range map[string]int{"within": 3, "beyond": 7} {
		s.add(widgets, name, fmt.Sprintf("spec: {replicas: %d}", replicas))
		s.add(deployments, name, s.ownedBy(widgets, name)+pods(name, 1))
		s.hpa(name, name, 1, 5)
	}
	s.handover.AwaitLog(`"kind":"Widget.` + widgets.group + `"`)
	s.outwait()
	s.only("AutoscalerBlind early")
	if slices.ContainsFunc(s.handover.Log(), func(line scenario.LogLine) bool { return line.Level == "error" }) {
		t.Error("a kind that cannot be read was logged as an error")
	}

	s.grant("list watch", widgets)
	s.found("ReplicasOverride", "Widget", "beyond", "asks for 7", "1 to 5")
	s.only("ReplicasOverride beyond", "StrandedAutoscaler early")
	s.wroteNothing()

	s.setRepair(hpas, "beyond", true)
	s.AwaitEvent("RepairStopped", "forbidden")
	if writes := s.writes(); len(writes) != 3 {
		t.Errorf("want three tries, got %v", writes)
	}

	s.grant("patch", hpas)
	s.setRepair(hpas, "beyond", false)
	s.outwait()
	s.setRepair(hpas, "beyond", true)
	s.awaitNumber(deployments, "beyond", "spec.replicas", 7)
	s.awaitNumber(hpas, "beyond", "spec.maxReplicas", 11)
	s.only("StrandedAutoscaler early")

	s.remove(crds, widgets.plural+"."+widgets.group)
	s.cleared("StrandedAutoscaler", "HorizontalPodAutoscaler", "early")
}
