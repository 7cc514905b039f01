//go:build e2e

package install

import (
	"fmt"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// These forms watch every namespace, so they take turns on a plane of their own.
func TestWholeCluster(t *testing.T) {
	t.Parallel()
	ground := scenario.Alone(t, plane.Options{}).Ground
	must(t, actors.InstallMilvusCRD(t.Context(), ground.Plane))

	t.Run("chart", func(t *testing.T) {
		s := newSite(scenario.On(t, ground))
		s.install("{}")
		handover := s.prepare(s.pods(1)[0]).start()
		web := s.Pair(scenario.PairOptions{})
		s.handOver(handover, web)
		s.neverRefused(handover)
		s.mayNotChangeATemplate(web)
		handover.Stop()
		s.uninstall()
		if left := s.kubectl("get", "clusterroles,clusterrolebindings", "-l", "app.kubernetes.io/name=handover", "-o", "name"); left != "" {
			t.Errorf("left in the cluster:\n%s", left)
		}
	})

	t.Run("chart beside a local copy", func(t *testing.T) { newSite(scenario.On(t, ground)).yieldsToTheChart() })

	t.Run("base", func(t *testing.T) {
		s := newSite(scenario.On(t, ground))
		built := s.apply("overlay", map[string]string{"kustomization.yaml": "{resources: [../base], namespace: " + s.home + "}"})
		handover := s.prepare(s.pods(1)[0]).start()
		s.handOver(handover, s.Pair(scenario.PairOptions{Layout: scenario.HPAPerSlot}))
		s.neverRefused(handover)
		s.kubectl("delete", "--filename", built)
	})

	t.Run("sidecar", func(t *testing.T) {
		s := newSite(scenario.On(t, ground))
		s.apply("examples/milvus-operator", map[string]string{"operator.yaml": fmt.Sprintf(operator, s.home)})
		pod := s.prepare(s.pods(1)[0])
		if c := pod.spec(); pod.pod.Spec.Containers[0].Name != "manager" || c.ReadinessProbe != nil || c.LivenessProbe != nil || c.Args[1] != "--sidecar" {
			t.Fatalf("the sidecar could take its operator down: %+v", pod.pod.Spec.Containers)
		}
		handover := pod.start()
		milvus := s.Milvus(actors.MilvusComponents{Image: "milvus:1", QueryNode: &actors.MilvusComponent{Replicas: -1}}, actors.OperatorOptions{})
		query := milvus.Autoscaled("querynode", "", scenario.LoneHPA, 4)
		handover.AwaitSeen(query)
		mark := query.Mark()
		milvus.Upgrade("milvus:2")
		handover.AwaitEnd(query, mark, scenario.Green)
		handover.Holds(query, mark, scenario.Expect{On: scenario.Green, Floor: 4, Ceiling: 8, Releases: []string{"milvus:2"}})
		s.neverRefused(handover)
	})
}

// operator has the Milvus operator's names and, like it, no volumes. Its account has no rights,
// so the components must bring them all.
const operator = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: milvus-operator, namespace: %[1]s}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: milvus-operator, namespace: %[1]s}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: milvus-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: milvus-operator}
    spec:
      serviceAccountName: milvus-operator
      containers:
        - name: manager
          image: milvus-operator
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
`
