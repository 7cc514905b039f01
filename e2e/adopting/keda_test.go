//go:build e2e

package adopting

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// kedaSite has a ScaledObject in place of the HPA.
type kedaSite struct {
	site
	keda     *actors.Keda
	written  *unstructured.Unstructured
	handover *scenario.Coordinator
}

func newKedaSite(t *testing.T, secondName string) kedaSite {
	t.Helper()
	s := kedaSite{site: newUnscaledSite(t, secondName)}
	// One command waits for a whole handover, and KEDA's pause takes longer than an HPA's.
	s.Patience = 3 * time.Minute
	s.web.LoadFor(6)
	s.keda = s.Keda()
	s.written = s.web.AddScaledObject(s.keda, "web", first, "example.com/team: shop", "")
	s.handover = s.Run(scenario.RunOptions{Config: settlesForAnHour})
	return s
}

// scales requires that the ScaledObject is as its user wrote it, and aimed at a slot.
func (s kedaSite) scales(slot scenario.Slot) {
	s.Helper()
	s.Must(unstructured.SetNestedField(s.written.Object, s.web.Slots[slot], "spec", "scaleTargetRef", "name"))
	now := s.Object(actors.ScaledObjectResource, "web")
	diff := cmp.Diff(s.written.Object["spec"], now.Object["spec"]) + cmp.Diff(s.written.GetAnnotations(), now.GetAnnotations())
	if marks := scenario.Marks(now); diff != "" || marks != nil {
		s.Errorf("the ScaledObject has the marks %v, and these changes:\n%s", marks, diff)
	}
}

func TestMoveWithKeda(t *testing.T) {
	t.Parallel()
	s := newKedaSite(t, "store")
	s.create(deployment("store", 0, newLabels))
	mark := s.web.Mark()

	s.Grant(rbacv1.PolicyRule{APIGroups: []string{"apps", "autoscaling", ""}, Resources: []string{"*"}, Verbs: []string{"*"}})
	blind := []string{"KUBECONFIG=" + s.Kubeconfig(plane.Unprivileged(s.User.Name), ""), "HANDOVER_ADDRESS=" + s.handover.Address}
	scenario.MustExit(t, s.Exec(blind, "move", "web", "--to", "store"), 2, "no permission to list scaledobjects")
	scenario.MustExit(t, s.handover.CLI("move", "web", "--to", "store", "--dry-run"), 0,
		"ScaledObject web is paused until store is full, while Handover follows a rise in load; then it scales store\n", "not by the coordinator's own defaults")

	scenario.MustContain(t, s.handover.Do("move", "web", "--to", "store"), "moved to store")
	s.scales(second)
	s.Must(checks.Capacity(s.web.Since(mark), 6))
}

func TestInitAndReleaseWithKeda(t *testing.T) {
	t.Parallel()
	s := newKedaSite(t, "web-b")
	mark := s.web.Mark()
	s.handover.Do("init", "web")
	s.handover.AwaitSeen(s.web)
	scenario.MustContain(t, s.handover.Do("release", "web", "--image", "shop:2"), "web is on web-b")
	s.Must(checks.Capacity(s.web.Since(mark), 6))
	s.web.Annotate(first, "handover.dev/settle", "0s")
	s.handover.AwaitEnd(s.web, mark, second)
	s.scales(second)

	// With no work, KEDA takes it to zero.
	s.keda.SetInactive("web")
	s.web.AwaitCounts(0, 0)
	scenario.MustExit(t, s.handover.CLI("release", "web", "--image", "shop:3"), 0, "no pod tries the template", "web is on web")
	scenario.MustContain(t, s.handover.Do("init", "web", "--undo"), "deleted its twin web-b")
	s.scales(first)
	if image := s.web.Deployment(first).Spec.Template.Spec.Containers[0].Image; image != "shop:3" {
		t.Errorf("web has %s", image)
	}
}
