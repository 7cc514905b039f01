//go:build e2e

package rollouts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

const knativeKind = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: knativeservings.operator.knative.dev}
spec:
  group: operator.knative.dev
  scope: Namespaced
  names: {kind: KnativeServing, plural: knativeservings}
  versions:
  - {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`

const knativeOverride = `
apiVersion: operator.knative.dev/v1beta1
kind: KnativeServing
metadata: {name: serving}
spec: {workloads: [{name: activator, replicas: 7}]}`

// No other test of this package installs these kinds, so they are absent when Handover starts.
func TestKindsThatAreInstalledLaterAreFoundWithRightsInOneNamespace(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.User = plane.Unprivileged(s.Namespace)
	s.Grant(rule("*", "get list watch", "*"))
	web := s.Pair(scenario.PairOptions{Replicas: 2, Layout: scenario.NoHPA})
	w := watched{s, s.Run(scenario.RunOptions{Config: twoSecondsOfPatience})}
	w.handover.AwaitSeen(web)
	apply := func(manifest string) {
		t.Helper()
		file := filepath.Join(t.TempDir(), "manifest.yaml")
		s.Must(os.WriteFile(file, []byte(manifest), 0o600))
		s.Paste("kubectl apply -n " + s.Namespace + " -f " + file)
	}

	web.AddScaledObject(s.Keda(), "web", scenario.Blue, "", "minReplicaCount: 2")
	w.handover.AwaitStatus(web, "to have its ScaledObject", func(shown status.Workload) bool {
		return len(shown.Autoscalers) == 1 && shown.Autoscalers[0].Kind == string(machine.KindScaledObject)
	})

	apply(knativeKind)
	s.Await("the kind to be discovered", func() bool {
		return strings.Contains(s.Paste("`kubectl api-resources || true`"), "KnativeServing")
	})
	apply(knativeOverride)
	w.deploy("activator", "shop:1")
	s.Paste("kubectl autoscale deployment activator --min 2 --max 2 -n " + s.Namespace)
	w.handover.AwaitFinding("ReplicasOverride")
}
