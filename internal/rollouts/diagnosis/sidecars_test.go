package diagnosis

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
)

// withInit is a pod that is not ready, with the init container "proxy" before the container "app".
// As the kubelet has it, the pod is Pending and not Initialized until app has started.
func withInit(policy corev1.ContainerRestartPolicy, proxy, app corev1.ContainerStatus) corev1.Pod {
	proxy.Name, app.Name = "proxy", "app"
	began, phase, initialized := metav1.NewTime(at(0)), corev1.PodPending, corev1.ConditionFalse
	if app.State.Running != nil {
		phase, initialized = corev1.PodRunning, corev1.ConditionTrue
	}
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "shop-a", CreationTimestamp: began, OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "new", Controller: new(true)}}},
		Spec:       corev1.PodSpec{NodeName: "node", InitContainers: []corev1.Container{{Name: "proxy", RestartPolicy: &policy}}, Containers: []corev1.Container{{Name: "app"}}},
		Status: corev1.PodStatus{
			Phase: phase, StartTime: &began, InitContainerStatuses: []corev1.ContainerStatus{proxy}, ContainerStatuses: []corev1.ContainerStatus{app},
			Conditions: []corev1.PodCondition{
				{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: began},
				{Type: corev1.PodInitialized, Status: initialized, LastTransitionTime: began},
				{Type: corev1.ContainersReady, Status: corev1.ConditionFalse, Reason: "ContainersNotReady", LastTransitionTime: began},
				{Type: corev1.PodReady, Status: corev1.ConditionFalse, Reason: "ContainersNotReady", LastTransitionTime: began},
			},
		},
	}
}

// asRead sends a pod through the client, which is where a sidecar is told from an init container.
func asRead(t *testing.T, pod corev1.Pod) []*kube.PodReport {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(corev1.PodList{Items: []corev1.Pod{pod}}) // the client notices a failure
	}))
	defer server.Close()
	client, err := kube.NewClient(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	reports, err := client.PodReports("").List(t.Context(), "store")
	if err != nil {
		t.Fatal(err)
	}
	return reports
}

func TestASidecarIsJudgedAsAContainerThatKeepsRunning(t *testing.T) {
	const sidecar = corev1.ContainerRestartPolicyAlways
	waiting := func(reason string) corev1.ContainerStatus {
		return corev1.ContainerStatus{Started: new(false), State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}}
	}
	running := func(started, ready bool) corev1.ContainerStatus {
		return corev1.ContainerStatus{Started: &started, Ready: ready, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(at(1))}}}
	}
	exit := func(reason string, code int32) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason, ExitCode: code, StartedAt: metav1.NewTime(at(45)), FinishedAt: metav1.NewTime(at(50))}}
	}
	backingOff := func(reason string, code int32) corev1.ContainerStatus {
		s := waiting("CrashLoopBackOff")
		s.RestartCount, s.LastTerminationState = 3, exit(reason, code)
		return s
	}
	ended := func(ready bool) corev1.ContainerStatus {
		return corev1.ContainerStatus{Started: new(false), Ready: ready, RestartCount: 3, State: exit("Completed", 0), LastTerminationState: exit("Error", 1)}
	}
	held := waiting("PodInitializing")
	for name, c := range map[string]struct {
		pod         corev1.Pod
		cause, says string
	}{
		"has a bad image":           {withInit(sidecar, waiting("ImagePullBackOff"), held), ImagePull, "Container proxy of pod shop-a cannot pull"},
		"crashes before the app":    {withInit(sidecar, backingOff("Error", 2), held), CrashLoop, "Container proxy of pod shop-a keeps exiting, last with exit code 2"},
		"runs out of memory later":  {withInit(sidecar, backingOff("OOMKilled", 137), running(true, true)), OutOfMemory, "Container proxy of pod shop-a was OOMKilled"},
		"keeps exiting with code 0": {withInit(sidecar, ended(false), running(true, true)), CrashLoop, "Container proxy of pod shop-a keeps exiting, last with exit code 0"},
		"fails its startup probe":   {withInit(sidecar, running(false, false), held), ProbeFailing, "Container proxy of pod shop-a runs, but is not ready"},
		"fails its readiness probe": {withInit(sidecar, running(true, false), running(true, true)), ProbeFailing, "Container proxy of pod shop-a runs, but is not ready"},
		"is well, unlike the app":   {withInit(sidecar, running(true, true), running(true, false)), ProbeFailing, "Container app of"},
		// Since Kubernetes 1.34 an init container may have a policy and be no sidecar.
		"is none, and has ended well": {withInit(corev1.ContainerRestartPolicyOnFailure, ended(true), running(true, false)), ProbeFailing, "Container app of"},
	} {
		t.Run(name, func(t *testing.T) {
			got := Judge(release(asRead(t, c.pod)...), time.Minute, at(600))
			if got.State != status.Stuck || got.Problems[0].Cause != c.cause || !strings.Contains(got.Problems[0].Message, c.says) {
				t.Errorf("want %s and %q, got %+v", c.cause, c.says, got)
			}
		})
	}
}
