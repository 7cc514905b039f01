//go:build e2e

package guards

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/plane"
)

var (
	canaries       = kind{"flagger.app", "v1beta1", "Canary", "canaries"}
	rollouts       = kind{"argoproj.io", "v1alpha1", "Rollout", "rollouts"}
	elastiServices = kind{"elasti.truefoundry.com", "v1alpha1", "ElastiService", "elastiservices"}
	revisions      = kind{"serving.knative.dev", "v1", "Revision", "revisions"}
)

func TestWhatOtherToolsParkIsLeftAlone(t *testing.T) {
	s := begin(t, canaries, rollouts, elastiServices, revisions, scaledObjects)
	atZero := func(name, metadata string) {
		s.add(deployments, name, metadata+"\n"+pods(name, 0))
		s.hpa(name, name, 1, 3)
		s.setRepair(hpas, name, true)
	}
	s.add(canaries, "flagger", "spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: flagger}}")
	s.add(deployments, "flagger-primary", s.ownedBy(canaries, "flagger")+pods("flagger-primary", 1))
	s.add(hpas, "flagger-primary", s.ownedBy(canaries, "flagger")+scales(deployments, "flagger-primary", 1, 3))
	atZero("flagger", "")
	s.add(rollouts, "migrated", "spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: argo}}")
	atZero("argo", "")
	s.add(elastiServices, "on-demand", "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: deployments, name: elasti}}")
	atZero("elasti", "")
	s.add(scaledObjects, "without-hpa", "spec: {scaleTargetRef: {name: keda}}")
	atZero("keda", "")
	s.add(revisions, "knative", "spec: {}")
	atZero("knative", s.ownedBy(revisions, "knative"))
	atZero("downscaler", `metadata: {annotations: {downscaler/original-replicas: "2"}}`)
	atZero("sablier", `metadata: {labels: {sablier.enable: "true"}}`)
	s.autoscaled("kube-green", 1, 1, 3)
	s.setRepair(hpas, "kube-green", true)
	s.Must(s.patchAs("kube-green", deployments, "kube-green", "spec: {replicas: 0}"))
	s.add(deployments, "kruise", pods("kruise", 1))
	s.hpa("kruise", "kruise-DisableByRollout", 1, 3)
	s.autoscaled("stuck", 0, 1, 3)
	s.run(impatient)

	s.found("StuckAtZero", "Deployment", "stuck")
	s.wroteNothing()
	s.only("StuckAtZero stuck")

	s.remove(rollouts, "migrated")
	s.awaitNumber(deployments, "argo", "spec.replicas", 1)
	s.patch(deployments, "downscaler", "metadata: {annotations: {downscaler/original-replicas: null}}")
	s.awaitNumber(deployments, "downscaler", "spec.replicas", 1)
	s.remove(scaledObjects, "without-hpa")
	s.awaitNumber(deployments, "keda", "spec.replicas", 1)
}

func TestNothingIsWokenWhileAParkerCannotBeRead(t *testing.T) {
	s := begin(t, rollouts, elastiServices)
	s.User = plane.Unprivileged(s.Namespace)
	s.grant("*", kind{group: "", plural: "*"}, kind{group: "apps", plural: "*"}, hpas, elastiServices)
	s.autoscaled("web", 0, 1, 3)
	s.setRepair(hpas, "web", true)
	s.run(impatient)

	s.found("StuckAtZero", "Deployment", "web", "Argo Rollouts", "Rollout.argoproj.io")
	s.wroteNothing()

	s.grant("list watch", rollouts)
	s.awaitNumber(deployments, "web", "spec.replicas", 1)
}
