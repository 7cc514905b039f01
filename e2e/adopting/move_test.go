//go:build e2e

package adopting

import (
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// newLabels are those of a chart that has changed its selector.
var newLabels = labels.Set{"app": "web", "app.kubernetes.io/name": "web"}

func TestMoveToANewSelector(t *testing.T) {
	t.Parallel()
	s := newSite(t, "store")
	s.create(deployment("store", 0, newLabels))
	s.web.Patch(second, `{"spec":{"template":{"spec":{"nodeSelector":{"pool":"new"}}}}}`)
	s.create(deployment("unreached", 0, labels.Set{"app": "other"}))
	handover, mark := s.Run(scenario.RunOptions{Config: settlesForAnHour}), s.web.Mark()

	scenario.MustExit(t, handover.CLI("move", "web", "--to", "web"), 2, "the same Deployment")
	scenario.MustExit(t, handover.CLI("move", "web", "--to", "stroe"), 2, `no Deployment "stroe"`)
	scenario.MustExit(t, handover.CLI("move", "web", "--to", "unreached"), 2, "the Service web selects the old pods but not the new ones")
	scenario.MustExit(t, s.Ask("move", "web", "--to", "store"), 2, "only a running coordinator moves replicas")
	s.Grant(rbacv1.PolicyRule{APIGroups: []string{"apps", "autoscaling", ""}, Resources: []string{"*"}, Verbs: []string{"get", "list"}})
	viewer := []string{"KUBECONFIG=" + s.Kubeconfig(plane.Unprivileged(s.User.Name), ""), "HANDOVER_ADDRESS=" + handover.Address}
	scenario.MustExit(t, s.Exec(viewer, "move", "web", "--to", "store"), 2, "no permission to patch replicasets, patch deployments/web, patch deployments/store")
	scenario.MustExit(t, s.Exec(viewer, "move", "web", "--to", "store", "--dry-run"), 0, "Move 6 replicas from web to store", "nodeSelector", "at most 8, and at least 6 available", "HPA web")
	if s.writes() > 0 {
		t.Fatal("a refused command wrote")
	}

	s.Node.SetNeverReady(s.Namespace, actors.AllPods)
	killed := handover.Background("move", "web", "--to", "store", "--reason", "new chart")
	s.AwaitEvent("HandoverStarted", "move "+s.ByPerson()+" (new chart)")
	killed.Kill()
	scenario.MustContain(t, handover.Do("move", "web", "--to", "store", "--no-wait"), "to remove its labels")
	scenario.MustExit(t, handover.CLI("move", "web", "--to", "store", "--timeout", "1ns"), 3, "timed out")
	s.Node.SetNeverReady(s.Namespace, nil)
	scenario.MustContain(t, handover.Do("move", "web", "--to", "store"), "moved to store", "kubectl delete deployment web")
	s.endsOn(second, mark)
	s.Must(checks.Surge(s.web.Since(mark), 8))

	writes := s.writes()
	scenario.MustContain(t, handover.Do("move", "web", "--to", "store"), "no replicas to move")
	if s.writes() > writes {
		t.Error("a second run wrote")
	}
	s.web.LoadFor(8)
	s.web.AwaitAllOn(second, 8)
}

func TestAFailedMoveGoesBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, "store")
	broken := deployment("store", 0, newLabels)
	broken.Spec.Template.Spec.Containers[0].Image = "shop:broken"
	s.create(broken)
	handover, mark := s.Run(scenario.RunOptions{Config: "defaults: {progressDeadline: 3s}"}), s.web.Mark()
	failure := handover.CLI("move", "web", "--to", "store")
	scenario.MustExit(t, failure, 1, "is stalled", "The move is not over")

	// On a slow machine the way back could miss so short a deadline too.
	s.web.Annotate(first, "handover.dev/progress-deadline", "1h")
	_, advice, _ := strings.Cut(failure.Stderr, "To go back")
	scenario.MustContain(t, handover.Paste(advice), "moved to web")
	s.web.Patch(first, `{"metadata":{"annotations":{"handover.dev/progress-deadline":null}}}`)
	s.web.AwaitAllOn(first, 6)
	s.Must(checks.Capacity(s.web.Since(mark), 6))
	for _, slot := range []scenario.Slot{first, second} {
		if d := s.web.Deployment(slot); len(scenario.Marks(d))+len(d.Labels) > 0 {
			t.Errorf("%s keeps %v and %v", d.Name, scenario.Marks(d), d.Labels)
		}
	}
}

func TestMoveToADeploymentThatRunsAlready(t *testing.T) {
	t.Parallel()
	s := newUnscaledSite(t, "store")
	s.create(deployment("store", 6, newLabels))
	s.web.AwaitCounts(6, 6)
	s.Run(scenario.RunOptions{}).Do("move", "web", "--to", "store")
	if replicas := *s.web.Deployment(second).Spec.Replicas; replicas != 6 {
		t.Errorf("store has %d replicas, and its user wrote 6", replicas)
	}
}

func TestMoveWarnsOfABudgetThatStaysBehind(t *testing.T) {
	t.Parallel()
	s := site{Scenario: scenario.New(t)}
	s.create(deployment("web", 1, appLabels))
	s.create(deployment("store", 0, labels.Set{"app": "store"}))
	s.addBudget()
	scenario.MustExit(t, s.Ask("move", "web", "--to", "store", "--dry-run"), 0, "the PodDisruptionBudget web covers the pods of web but not those of store")
}

func TestThePageOnAdopting(t *testing.T) {
	t.Parallel()
	s := newSite(t, "storefront")
	handover, mark := s.Run(scenario.RunOptions{}), s.web.Mark()
	said := s.FollowPage("release.md", "## Adopting and renaming Deployments", "HANDOVER_ADDRESS="+handover.Address, "KUBECONFIG="+s.Kubeconfig(plane.Privileged("person"), ""))
	scenario.MustContain(t, said("handover init web -o yaml"), "name: web-b")
	if s.web.Deployment(first) != nil || len(s.served()) != 6 {
		t.Errorf("want web gone and six pods served; got %v", s.served())
	}
	s.endsOn(second, mark)
}
