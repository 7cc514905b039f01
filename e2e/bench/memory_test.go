//go:build e2e

package bench

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// BenchmarkMemory grows one fleet, and starts a new process at each size.
// The objects are in the real API server. No controller runs, so the benchmark
// makes the ReplicaSets and pods itself.
func BenchmarkMemory(b *testing.B) {
	s := scenario.Alone(b, plane.Options{})
	s.Patience = 10 * time.Minute
	s.Plane.StopControllers()
	s.Node.Stop()
	figures := map[string]float64{}

	figures["MiB-empty"], _ = startUp(b, s, 0)
	each(s, 0, 1000, func(w string) error { return createWorkload(s, w, true) })
	figures["MiB-1000"], figures["s-to-start-1000"] = startUp(b, s, 1000)

	each(s, 1000, 5000, func(w string) error { return createWorkload(s, w, true) })
	foreign, _ := startUp(b, s, 0)
	figures["MiB-more-for-foreign"] = foreign - figures["MiB-empty"]

	each(s, 5000, 10000, func(w string) error { return createWorkload(s, w, false) })
	figures["MiB-10000"], figures["s-to-start-10000"] = startUp(b, s, 10000)
	figures["start-ratio"] = figures["s-to-start-10000"] / figures["s-to-start-1000"]
	report(b, figures)
}

func createWorkload(s *scenario.Scenario, workload string, withPods bool) error {
	apps := s.Plane.Client.AppsV1()
	_, err := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).Create(s.Ctx, hpaOf(workload, 2), metav1.CreateOptions{})
	errs := []error{err}
	for colour, replicas := range map[string]int32{"blue": 2, "green": 0} {
		d := slotOf(workload, colour, replicas)
		if d, err = apps.Deployments(s.Namespace).Create(s.Ctx, d, metav1.CreateOptions{}); err != nil {
			return err
		}
		meta := metav1.ObjectMeta{Name: d.Name + "-5d4f8b7c9", Labels: d.Labels}
		owned := meta
		owned.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
		_, err = apps.ReplicaSets(s.Namespace).Create(s.Ctx, &appsv1.ReplicaSet{
			ObjectMeta: owned, Spec: appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: d.Spec.Selector, Template: d.Spec.Template},
		}, metav1.CreateOptions{})
		if errs = append(errs, err); withPods {
			_, err = s.Plane.Client.CoreV1().Pods(s.Namespace).Create(s.Ctx, &corev1.Pod{ObjectMeta: meta, Spec: d.Spec.Template.Spec}, metav1.CreateOptions{})
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// startUp returns the peak memory of a process that has started with an empty
// store, shown every workload, and been scraped and asked for its status.
func startUp(b *testing.B, s *scenario.Scenario, workloads int) (mebibytes, seconds float64) {
	b.Helper()
	options := scenario.RunOptions{Flags: asInProduction}
	if workloads > 0 {
		options.Config = byInstance
	}
	began := time.Now()
	handover := s.Run(options)
	s.Await("every workload to be shown", func() bool {
		_, last := handover.Get("/api/v1/workloads?name=" + workloadName(workloads-1))
		if workloads > 0 && !strings.Contains(last, "Steady") {
			return false
		}
		_, text := handover.Get("/metrics")
		return strings.Count(text, "\nhandover_workload_phase{") == workloads
	})
	seconds = time.Since(began).Seconds()
	useAPI(b, handover)
	defer handover.Stop()
	return memory(b, handover.Process(), "VmHWM"), seconds
}

// useAPI asks for the largest answers, which set the peak.
func useAPI(b *testing.B, handover *scenario.Coordinator) {
	b.Helper()
	for _, path := range []string{"/metrics", "/api/v1/workloads", "/metrics", "/metrics"} {
		if code, _ := handover.Get(path); code != http.StatusOK {
			b.Fatalf("%s answers %d", path, code)
		}
	}
}
