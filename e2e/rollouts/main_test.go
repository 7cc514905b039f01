//go:build e2e

// Package rollouts tests the reports on plain Deployments and StatefulSets.
package rollouts

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/e2e/internal/tools"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

const twoSecondsOfPatience = "guards: {patience: 2s}"

// watched is a namespace with a copy of Handover, and no labelled workload.
type watched struct {
	*scenario.Scenario
	handover *scenario.Coordinator
}

func newWatched(t *testing.T) watched {
	t.Helper()
	s := scenario.New(t)
	return watched{s, s.Run(scenario.RunOptions{Config: twoSecondsOfPatience})}
}

func podsOfApp(name, image string) (*metav1.LabelSelector, corev1.PodTemplateSpec) {
	own := map[string]string{"app": name}
	return &metav1.LabelSelector{MatchLabels: own}, corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: own}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image, ReadinessProbe: actors.Probe()}}},
	}
}

// deploy creates a Deployment of two pods.
func (w watched) deploy(name, image string, edits ...func(*appsv1.Deployment)) {
	w.Helper()
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.DeploymentSpec{Replicas: new(int32(2))}}
	d.Spec.Selector, d.Spec.Template = podsOfApp(name, image)
	for _, edit := range edits {
		edit(d)
	}
	_, err := w.Plane.Client.AppsV1().Deployments(w.Namespace).Create(w.Ctx, d, metav1.CreateOptions{})
	w.Must(err)
}

// deploySet creates a StatefulSet of two pods.
func (w watched) deploySet(name, image string, edits ...func(*appsv1.StatefulSet)) {
	w.Helper()
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.StatefulSetSpec{Replicas: new(int32(2))}}
	set.Spec.Selector, set.Spec.Template = podsOfApp(name, image)
	for _, edit := range edits {
		edit(set)
	}
	_, err := w.Plane.Client.AppsV1().StatefulSets(w.Namespace).Create(w.Ctx, set, metav1.CreateOptions{})
	w.Must(err)
}

func (w watched) patch(resource, name, patch string) {
	w.Helper()
	_, err := w.Plane.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource(resource)).Namespace(w.Namespace).
		Patch(w.Ctx, name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})
	w.Must(err)
}

func (w watched) setImage(resource, name, image string) {
	w.Helper()
	w.patch(resource, name, fmt.Sprintf(`{"spec":{"template":{"spec":{"containers":[{"name":"app","image":%q}]}}}}`, image))
}

func (w watched) awaitTwoAvailable(resource, name string) {
	w.Helper()
	w.Await(name+" to have its pods", func() bool {
		counts, _ := w.Object(appsv1.SchemeGroupVersion.WithResource(resource), name).Object["status"].(map[string]any)
		return counts["availableReplicas"] == int64(2)
	})
}

// shown returns an empty rollout for one that is not listed.
func (w watched) shown(name string) status.Rollout {
	w.Helper()
	list := w.handover.Status().Rollouts
	if at := slices.IndexFunc(list, func(r status.Rollout) bool { return r.Name == name }); at >= 0 {
		return list[at]
	}
	return status.Rollout{}
}

// awaitState waits for a state, and for a first problem with a cause and parts of a message.
func (w watched) awaitState(name string, state status.RolloutState, cause string, parts ...string) (r status.Rollout) {
	w.Helper()
	w.Await(fmt.Sprintf("%s to be %q with the cause %q and %q", name, state, cause, parts), func() bool {
		r = w.shown(name)
		first := append(r.Problems, status.Problem{})[0]
		return r.State == state && first.Cause == cause && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(first.Message, part) })
	})
	return r
}

// paste runs a suggested command, and returns its output with single spaces.
func (w watched) paste(command string) string {
	w.Helper()
	kubectl, err := tools.Path(w.Ctx, tools.Kubectl)
	w.Must(err)
	args, found := strings.CutPrefix(command, "kubectl ")
	if !found {
		w.Fatalf("%q is no kubectl command", command)
	}
	out, err := exec.CommandContext(w.Ctx, kubectl, append(strings.Fields(args), "--kubeconfig", w.Plane.Kubeconfig, "--cache-dir", w.TempDir())...).CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v\n%s", command, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}
