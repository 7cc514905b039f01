//go:build e2e

package install

import (
	"path/filepath"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestChartWithRolesAndTwoCopies(t *testing.T) {
	t.Parallel()
	s := newSite(scenario.New(t))
	// A long lease, so that a busy machine does not change the leader.
	notes := s.install("{namespaces: [%s], replicas: 2, leaseDuration: 60s, networkPolicy: {enabled: true, apiServerCIDRs: [127.0.0.1/32]}}", s.Namespace)
	if !strings.Contains(notes, "Handover watches "+s.Namespace) {
		t.Errorf("the notes say:\n%s", notes)
	}
	pods := s.pods(2)
	leader := s.prepare(pods[0]).start()
	standby := s.prepare(pods[1]).start()
	standby.AwaitMetric(0, "handover_leader")
	if s.may(s.User, "default", "list apps/deployments") || s.may(s.User, s.home, "list apps/deployments") || s.may(s.User, s.Namespace, "get /secrets") {
		t.Error("the account may read more than it watches")
	}

	web := s.Pair(scenario.PairOptions{})
	s.handOver(leader, web)

	// With no HPA the record is on a slot, and so is the request.
	plain := s.Pair(scenario.PairOptions{Name: "plain", Layout: scenario.NoHPA, Replicas: 2})
	leader.AwaitSeen(plain)
	mark := plain.Mark()
	leader.Do("switch", "plain", "--to", plain.Slots[scenario.Green])
	leader.AwaitEnd(plain, mark, scenario.Green)
	leader.Holds(plain, mark, scenario.Expect{On: scenario.Green, Floor: 2, Ceiling: 3})

	s.commandsComeThroughAPortForward(leader)
	s.neverRefused(leader)
	s.neverRefused(standby)
}

func TestChartConfigBringsItsRightsWithNoRestart(t *testing.T) {
	t.Parallel()
	s := newSite(scenario.New(t))
	s.install("namespaces: [%s]", s.Namespace)
	pod := s.prepare(s.pods(1)[0])
	handover := pod.start()
	web := s.Pair(scenario.PairOptions{Layout: scenario.NoHPA, Replicas: 2})
	handover.AwaitSeen(web)
	generation := func() string {
		return s.kubectl("get", "deployment", "handover", "-n", s.home, "-o", "jsonpath={.metadata.generation}")
	}
	before := generation()
	hpas := func() int {
		list, err := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).List(s.Ctx, metav1.ListOptions{})
		s.Must(err)
		return len(list.Items)
	}

	s.install("{namespaces: [%s], config: {workloads: [{name: web, autoscaler: {minReplicas: 2, maxReplicas: 5}}]}}", s.Namespace)
	pod.mount()
	s.Await("the declared HPA", func() bool { return hpas() == 1 })

	s.install("{namespaces: [%s], rbac: {declaredAutoscalers: true}}", s.Namespace)
	pod.mount()
	s.Await("the declared HPA to go", func() bool { return hpas() == 0 })
	if generation() != before {
		t.Error("a change of the config changed the Deployment")
	}
}

func TestUninstallInMidHandover(t *testing.T) {
	t.Parallel()
	s := newSite(scenario.New(t))
	// The hook must get past the first namespace, which has nothing to restore.
	const values = "{namespaces: [%s, %s], persistence: {enabled: true}, leaseDuration: 8s}"
	s.install(values, s.home, s.Namespace)
	handover := s.prepare(s.statefulPod()).start()
	web := s.Pair(scenario.PairOptions{})
	handover.AwaitSeen(web)
	mark := web.Mark()
	web.Release(scenario.Green, "broken:2")
	awaitPause(s.Scenario, web)

	// The copy is never told to stop, as on a node that is slow to end its pod.
	s.uninstall()
	s.Must(checks.AutoscalingComesBack(web.Since(mark), web.HPAs...))
	s.Must(checks.Capacity(web.Since(mark), 6))
	for slot := range web.Slots {
		d := web.Deployment(scenario.Slot(slot))
		if d.Annotations[keys.Hold] != "" || d.Annotations[keys.Undo] != "" {
			t.Errorf("%s is left with %v", d.Name, d.Annotations)
		}
	}
	handover.Stop()

	// A new install goes on when told which slot is meant.
	s.install(values, s.home, s.Namespace)
	s.Node.SetNeverReady(s.Namespace, nil)
	again := s.prepare(s.statefulPod()).start()
	again.AwaitStatus(web, "to ask", func(w status.Workload) bool { return w.Stall != nil && w.Stall.Reason == machine.AmbiguousActive })
	mark = web.Mark()
	again.Do("switch", "web", "--to", "green")
	again.AwaitEnd(web, mark, scenario.Green)
}

func (s site) statefulPod() corev1.Pod {
	s.Helper()
	set, err := s.Plane.Client.AppsV1().StatefulSets(s.home).Get(s.Ctx, "handover", metav1.GetOptions{})
	s.Must(err)
	for _, claim := range set.Spec.VolumeClaimTemplates {
		set.Spec.Template.Spec.Volumes = append(set.Spec.Template.Spec.Volumes, corev1.Volume{
			Name: claim.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-handover-0"}},
		})
	}
	return s.admit("handover-0", set.Spec.Template)
}

// uninstall runs the hook's pod while Helm waits for it, and checks that nothing is left.
func (s site) uninstall() {
	s.Helper()
	helm, err := plane.StartProcess(s.helm("uninstall", "handover"), filepath.Join(s.TempDir(), "helm"))
	s.Must(err)
	jobs := s.Plane.Client.BatchV1().Jobs(s.home)
	var job *batchv1.Job
	s.Await("the hook's Job", func() bool {
		if job, err = jobs.Get(s.Ctx, "handover-restore", metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return false
		}
		s.Must(err)
		return true
	})
	hook := s.prepare(s.admit(job.Name, job.Spec.Template))
	if result := s.Exec(hook.env, hook.args...); result.Code != 0 {
		s.Fatalf("the hook: %+v", result)
	}
	// The simulated node ends a pod of this image well, and the real controller completes the Job.
	s.Await("the Job's pod", func() bool {
		return s.kubectl("get", "pods", "-n", s.home, "-l", "job-name="+job.Name, "-o", "name") != ""
	})
	s.kubectl("set", "image", "pods", "-n", s.home, "-l", "job-name="+job.Name, "*=hook:succeeds")
	if err := helm.Wait(); err != nil {
		s.Fatalf("helm uninstall: %v\n%s", err, helm.Tail(20))
	}
	for _, namespace := range []string{s.home, s.Namespace} {
		const kinds = "deployments,statefulsets,jobs,services,configmaps,serviceaccounts,roles,rolebindings"
		if left := s.kubectl("get", kinds, "-n", namespace, "-l", "app.kubernetes.io/name=handover", "-o", "name"); left != "" {
			s.Errorf("left in %s:\n%s", namespace, left)
		}
	}
}

func TestRestoreByLeaseLeavesAnotherCoordinatorAlone(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	web := s.Pair(scenario.PairOptions{})
	handover := s.Run(scenario.RunOptions{})
	handover.AwaitSeen(web)
	web.Release(scenario.Green, "broken:2")
	awaitPause(s, web)
	handover.Kill()

	if result := s.CLI("restore", "--no-hold", "--lease", s.Namespace+"/trial"); result.Code != 0 || result.Stdout != "No handover is in flight.\n" {
		t.Errorf("for another coordinator: %+v", result)
	}
	if result := s.CLI("restore", "--no-hold", "--lease", s.Namespace+"/handover"); result.Code != 0 || !strings.Contains(result.Stdout, "web: restored") {
		t.Errorf("for its own: %+v", result)
	}
	if result := s.CLI("restore", "--lease", "handover"); result.Code != 1 || !strings.Contains(result.Stderr, "NAMESPACE/NAME") {
		t.Errorf("with half a name: %+v", result)
	}
}

// awaitPause waits until the lone HPA is paused and green has begun to grow.
func awaitPause(s *scenario.Scenario, web *scenario.Pair) {
	s.Helper()
	s.Await("the pause", func() bool {
		return web.Paused(0) && *web.Deployment(scenario.Green).Spec.Replicas > 0
	})
}
