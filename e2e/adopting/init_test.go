//go:build e2e

package adopting

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

func (s site) addBudget() {
	s.Helper()
	_, err := s.Plane.Client.PolicyV1().PodDisruptionBudgets(s.Namespace).Create(s.Ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromString("50%")), Selector: &metav1.LabelSelector{MatchLabels: appLabels}},
	}, metav1.CreateOptions{})
	s.Must(err)
}

// worksOn shows that the HPA scales a slot, and that the Service and the budget cover all its pods.
func (s site) worksOn(slot scenario.Slot, replicas int32) {
	s.Helper()
	s.web.LoadFor(replicas)
	s.web.AwaitAllOn(slot, replicas)
	if served := s.served(); len(served) != int(replicas) {
		s.Errorf("the Service selects %v, want %d pods", served, replicas)
	}
	s.Await(fmt.Sprintf("the budget to allow the loss of half of %d pods", replicas), func() bool {
		budget, err := s.Plane.Client.PolicyV1().PodDisruptionBudgets(s.Namespace).Get(s.Ctx, "web", metav1.GetOptions{})
		s.Must(err)
		return budget.Status.ExpectedPods == replicas && budget.Status.CurrentHealthy == replicas && budget.Status.DisruptionsAllowed == replicas/2
	})
}

func TestAnAppWorksOnEitherSlot(t *testing.T) {
	t.Parallel()
	s := newSite(t, "web-b")
	s.addBudget()
	handover, pods, mark := s.Run(scenario.RunOptions{}), s.served(), s.web.Mark()

	scenario.MustContain(t, handover.Do("init", "web", "--dry-run"), "would label Deployment web", "would create its twin web-b")
	if s.writes() > 0 {
		t.Fatal("a dry run wrote")
	}
	scenario.MustContain(t, handover.Do("init", "deployment/web", "--reason", "ticket 7"), "labelled Deployment web", "created its twin web-b")
	s.AwaitEvent("Requested", "init "+s.ByPerson()+" (ticket 7)")
	writes := s.writes()
	scenario.MustContain(t, handover.Do("init", "web"), "nothing to do")
	if s.writes() > writes {
		t.Error("a second run wrote")
	}
	s.web.AwaitCounts(6, 0)
	handover.AwaitNewPass(s.web)
	s.AwaitSyncs(2)
	if w := handover.AwaitSeen(s.web); w.Phase != machine.Steady || w.Active != "web" || len(handover.Status().Findings) > 0 || !slices.Equal(pods, s.served()) {
		t.Fatalf("init disturbed the app: %+v", handover.Status())
	}
	s.web.Untouched(mark)

	for _, stop := range []struct {
		slot     scenario.Slot
		replicas int32
	}{{second, 8}, {first, 4}} {
		mark = s.web.Mark()
		handover.Do("switch", "web", "--to", s.web.Slots[stop.slot])
		handover.AwaitEnd(s.web, mark, stop.slot)
		s.worksOn(stop.slot, stop.replicas)
	}
}

func TestAProtectedAppStaysProtectedOnItsTwin(t *testing.T) {
	t.Parallel()
	s := newSite(t, "web-b")
	s.web.Annotate(first, "handover.dev/protect", "true")
	handover, mark := s.Run(scenario.RunOptions{}), s.web.Mark()
	handover.Do("init", "web")
	s.web.LoadFor(6)
	s.web.WarmUp(3, time.Hour)
	handover.Do("release", "web", "--image", "shop:2", "--no-wait")
	handover.AwaitStatus(s.web, "to wait for the warm-up", func(w status.Workload) bool { return w.Handover != nil && !w.Handover.WarmUpEnds.IsZero() })
	scenario.MustContain(t, handover.Do("status", "web"), "The new pods warm up until")
	s.web.WarmUp(1, 0)
	handover.AwaitEnd(s.web, mark, second)

	s.Node.SetDelays(s.Namespace, time.Hour, 0)
	s.web.Release(second, "shop:3")
	s.AwaitEvent("ProtectionStarted", "web-b is rolling out")
}

func TestTheTwinsPodsCountOnceAtAGate(t *testing.T) {
	t.Parallel()
	s := newSite(t, "web-b")
	s.web.Annotate(first, "handover.dev/steps", "[{percent: 50, approval: true}]")
	handover := s.Run(scenario.RunOptions{})
	handover.Do("init", "web")
	s.web.LoadFor(6)
	handover.Do("release", "web", "--image", "shop:2", "--no-wait")
	handover.AwaitPhase(s.web, machine.Waiting)
	s.AwaitSyncs(8)
	s.web.AwaitCounts(3, 3)

	s.web.LoadFor(8)
	s.web.AwaitCounts(4, 4)
}

func TestInitGoesOnAfterItsFirstWrite(t *testing.T) {
	t.Parallel()
	// This name sorts before the original's, and the coordinator has seen the original alone.
	s := newSite(t, "blue")
	handover := s.Run(scenario.RunOptions{})
	s.web.Patch(first, `{"metadata":{"labels":{"handover.dev/workload":"web"}}}`)
	handover.AwaitStatus(s.web, "one slot", func(status.Workload) bool { return true })
	scenario.MustContain(t, handover.Do("init", "web", "--twin", "blue"), "created its twin blue")
	if w := handover.AwaitSeen(s.web); w.Phase != machine.Steady || w.Active != "web" {
		t.Errorf("the twin was taken for a release: %+v", w)
	}
	scenario.MustContain(t, handover.Do("init", "web"), "with the twin blue; nothing to do")
	scenario.MustExit(t, handover.CLI("init", "web", "--twin", "green"), 2, "already has the twin blue")
	scenario.MustExit(t, handover.CLI("init", "blue"), 2, "already belongs to the workload web")
}

func TestInitWarnsAndRefuses(t *testing.T) {
	t.Parallel()
	s := site{Scenario: scenario.New(t)}
	for _, name := range []string{"web", "web-b", "ruled", "parent"} {
		s.create(deployment(name, 0, labels.Set{"app": name}))
	}
	parent := s.Object(deployments, "parent")
	owned := deployment("owned", 0, labels.Set{"app": "owned"})
	owned.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(parent, parent.GroupVersionKind())}
	s.create(owned)
	handover := s.Run(scenario.RunOptions{Config: "workloads: [{name: shop, deployments: [ruled, other]}]"})
	s.Await("the rule's workload", func() bool { return len(handover.Status().Workloads) > 0 })
	for message, args := range map[string][]string{
		`no Deployment "wbe"`:                  {"wbe"},
		"the name web-b is taken":              {"web"},
		"is controlled by Deployment parent":   {"owned"},
		"has ruled in the workload shop":       {"ruled"},
		`"Web_2" cannot be the twin's name`:    {"web", "--twin", "Web_2"},
		`"statefulset/db" names no Deployment`: {"statefulset/db"},
		"name one Deployment":                  {},
	} {
		scenario.MustExit(t, handover.CLI(append([]string{"init"}, args...)...), 2, message)
	}
	s.Grant(rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, Verbs: []string{"get", "list", "patch"}})
	tenant := []string{"KUBECONFIG=" + s.Kubeconfig(plane.Unprivileged(s.User.Name), "")}
	scenario.MustExit(t, s.Exec(tenant, "init", "parent"), 2, "no permission to create deployments in namespace "+s.Namespace+"; nothing was changed")
	if s.writes() > 0 || len(s.Object(deployments, "parent").GetLabels()) > 0 {
		t.Fatal("a refused command wrote")
	}

	s.PatchObject(deployments, "ruled", `{"metadata":{"annotations":{"handover.dev/hold":"incident"}}}`)
	scenario.MustExit(t, handover.CLI("init", "ruled", "--undo"), 0, "nothing to do")
	if s.Object(deployments, "ruled").GetAnnotations()["handover.dev/hold"] == "" {
		t.Error("--undo lifted the hold of a workload that init did not make")
	}

	_, err := s.Plane.Client.CoreV1().PersistentVolumeClaims(s.Namespace).Create(s.Ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "data"},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}, metav1.CreateOptions{})
	s.Must(err)
	s.PatchObject(deployments, "parent", `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null},
		"template":{"spec":{"volumes":[{"name":"data","persistentVolumeClaim":{"claimName":"data"}}],"containers":[{"name":"app","image":"shop:1","ports":[{"containerPort":80,"hostPort":8080}]}]}}}}`)
	file := filepath.Join(t.TempDir(), "app.yaml")
	s.Must(os.WriteFile(file, []byte("{apiVersion: apps/v1, kind: Deployment, metadata: {name: parent}}"), 0o600))
	scenario.MustExit(t, handover.CLI("init", "-f", file), 0, "strategy Recreate", "ReadWriteOnce claim data", "host port 8080", "created its twin")

	quotas := s.Plane.Client.CoreV1().ResourceQuotas(s.Namespace)
	_, err = quotas.Create(s.Ctx, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "few"}, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"count/deployments.apps": resource.MustParse("1")}},
	}, metav1.CreateOptions{})
	s.Must(err)
	s.Await("the quota to count", func() bool {
		_, err := s.Plane.Client.AppsV1().Deployments(s.Namespace).Create(s.Ctx, deployment("probe", 0, appLabels), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return apierrors.IsForbidden(err)
	})
	scenario.MustExit(t, handover.CLI("init", "web", "--twin", "green", "--dry-run"), 2, "the cluster would refuse the twin", "quota")
	scenario.MustExit(t, handover.CLI("init", "web", "--twin", "green"), 2, "the cluster would refuse the twin", "quota")
	if found := s.Object(deployments, "web").GetLabels(); len(found) > 0 {
		t.Errorf("web was left with %v", found)
	}
}
