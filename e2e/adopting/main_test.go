//go:build e2e

// Package adopting tests `handover init` and `handover move`.
package adopting

import (
	"os"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// The first Deployment, and its twin or successor.
const (
	first  = scenario.Blue
	second = scenario.Green
)

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

// site is an ordinary app: the Deployment web with six pods, a Service and an HPA.
type site struct {
	*scenario.Scenario
	web *scenario.Pair
}

var (
	appLabels   = labels.Set{"app": "web"}
	deployments = appsv1.SchemeGroupVersion.WithResource("deployments")
)

func newSite(t *testing.T, secondName string) site {
	t.Helper()
	s := newUnscaledSite(t, secondName)
	s.web.LoadFor(6)
	s.web.AddHPA("web", first)
	return s
}

func newUnscaledSite(t *testing.T, secondName string) site {
	t.Helper()
	s := site{Scenario: scenario.New(t)}
	s.web = s.Follow("web", [2]string{"web", secondName}, appLabels)
	s.create(deployment("web", 6, appLabels))
	_, err := s.Plane.Client.CoreV1().Services(s.Namespace).Create(s.Ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: appLabels},
	}, metav1.CreateOptions{})
	s.Must(err)
	s.Await("six pods", func() bool {
		return s.web.Deployment(first).Status.AvailableReplicas == 6 && s.web.Now().Available() == 6
	})
	return s
}

func deployment(name string, replicas int32, pods labels.Set) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: pods},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: pods},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{
					Name: "app", Image: scenario.FirstImage, ReadinessProbe: actors.Probe(),
					Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}},
				}}},
			},
		},
	}
}

func (s site) create(d *appsv1.Deployment) {
	s.Helper()
	_, err := s.Plane.Client.AppsV1().Deployments(s.Namespace).Create(s.Ctx, d, metav1.CreateOptions{})
	s.Must(err)
}

// served lists the pods that the Service selects.
func (s site) served() (names []string) {
	s.Helper()
	service, err := s.Plane.Client.CoreV1().Services(s.Namespace).Get(s.Ctx, "web", metav1.GetOptions{})
	s.Must(err)
	pods, err := s.Plane.Client.CoreV1().Pods(s.Namespace).List(s.Ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(service.Spec.Selector)})
	s.Must(err)
	for _, pod := range pods.Items {
		names = append(names, pod.Name)
	}
	return names
}

// writes counts what commands have tried to store in the namespace.
func (s site) writes() int {
	s.Helper()
	writes, err := s.Plane.Writes("person")
	s.Must(err)
	return len(slices.DeleteFunc(slices.Clone(writes), func(w plane.Write) bool { return w.Namespace != s.Namespace || w.DryRun }))
}

// mustBeUnmarked looks at the Deployments, their templates and ReplicaSets, and the HPA.
func (s site) mustBeUnmarked() {
	s.Helper()
	objects := []metav1.Object{s.web.HPA(0)}
	for _, slot := range []scenario.Slot{first, second} {
		if d := s.web.Deployment(slot); d != nil {
			objects = append(objects, d, &d.Spec.Template)
		}
	}
	sets, err := s.Plane.Client.AppsV1().ReplicaSets(s.Namespace).List(s.Ctx, metav1.ListOptions{LabelSelector: "!handover.dev/slot"})
	s.Must(err)
	for _, r := range sets.Items {
		objects = append(objects, &r)
	}
	for _, object := range objects {
		marks := labels.Merge(object.GetLabels(), object.GetAnnotations())
		for _, entry := range object.GetManagedFields() {
			marks[entry.Manager] = "a field manager"
		}
		for key, value := range marks {
			if strings.Contains(key, "handover") {
				s.Errorf("%T %s still has %s: %s", object, object.GetName(), key, value)
			}
		}
	}
}
