//go:build e2e

package adopting

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

func TestInitRefusesWhatAToolManages(t *testing.T) {
	t.Parallel()
	s := site{Scenario: scenario.New(t)}
	for i, c := range []struct {
		tool, manager string
		metadata      metav1.ObjectMeta
	}{
		{"Argo CD", "", metav1.ObjectMeta{Annotations: labels.Set{"argocd.argoproj.io/tracking-id": "shop:apps/Deployment:shop/web"}}},
		{"Argo CD", "argocd-controller", metav1.ObjectMeta{Labels: labels.Set{"app.kubernetes.io/instance": "shop"}}},
		{"Flux", "", metav1.ObjectMeta{Labels: labels.Set{"kustomize.toolkit.fluxcd.io/name": "shop"}}},
	} {
		name := fmt.Sprint("web", i)
		d := deployment(name, 0, labels.Set{"app": name})
		d.Labels, d.Annotations = c.metadata.Labels, c.metadata.Annotations
		_, err := s.Plane.Client.AppsV1().Deployments(s.Namespace).Create(s.Ctx, d, metav1.CreateOptions{FieldManager: c.manager})
		s.Must(err)
		scenario.MustExit(t, s.Ask("init", name), 2, c.tool+" manages "+name, "handover.dev/protect=true", "-o yaml")
		scenario.MustExit(t, s.Ask("init", name, "-o", "yaml"), 0, "name: "+name+"-b")
	}
	if s.writes() > 0 {
		t.Error("a refused command wrote")
	}
}

func TestAReappliedManifestLeavesTheIdleOriginalEmpty(t *testing.T) {
	s, handover := onTheTwin(t)
	s.web.Annotate(second, "handover.dev/settle", "0s")
	handover.AwaitPhase(s.web, machine.Steady)
	original := deployment("web", 6, appLabels)
	original.TypeMeta = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}
	text, err := yaml.Marshal(original)
	s.Must(err)
	file := filepath.Join(t.TempDir(), "web.yaml")
	s.Must(os.WriteFile(file, text, 0o600))
	apply := "kubectl apply -n " + s.Namespace + " -f " + file

	mark := s.web.Mark()
	for range 3 {
		s.Paste(apply)
		s.Await("the original to be empty again", func() bool { return *s.web.Deployment(first).Spec.Replicas == 0 })
	}
	s.runsOnly("shop:2")
	s.Paste(apply)
	scenario.MustContain(t, handover.AwaitFinding("IdleSlotRunning").Message, "kubectl-client-side-apply gave the idle slot web 6 replicas")
	handover.AwaitNewPass(s.web)
	if replicas := *s.web.Deployment(first).Spec.Replicas; replicas != 6 {
		t.Errorf("Handover goes on fighting: web has %d replicas", replicas)
	}
	s.Must(checks.NoRestarts(s.web.Since(mark)))
}

// kubernetes 90151
func TestAHandoverTakesItsRoomFromTheStrategy(t *testing.T) {
	t.Parallel()
	s := site{Scenario: scenario.New(t)}
	s.Node.SetRoom(s.Namespace, 6)
	s.web = s.Follow("web", [2]string{"web", "web-b"}, appLabels)
	d := deployment("web", 6, appLabels)
	d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(1))}
	s.create(d)
	s.Await("six pods", func() bool { return s.web.Now().Available() == 6 })
	handover, mark := s.Run(scenario.RunOptions{}), s.web.Mark()
	handover.Do("init", "web")
	scenario.MustContain(t, handover.Do("release", "web", "--image", "shop:2", "--dry-run"), "at least 5 available")
	handover.Do("release", "web", "--image", "shop:2")
	s.web.AwaitAllOn(second, 6)
	s.Must(checks.Capacity(s.web.Since(mark), 5))
}
