//go:build e2e

// Package bench measures the real binary. `make bench` runs it, and
// docs/contributing.md has the method and the figures.
package bench

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

// byInstance names the fleet's workloads. Without it they are none of ours.
const byInstance = `
defaults: {maxSurge: 2, settle: 0s}
workloads:
- {selector: app.kubernetes.io/managed-by=bench, groupBy: [app.kubernetes.io/instance]}
`

// asInProduction undoes the scenario's debug log.
var asInProduction = []string{"--log-level", "info"}

func workloadName(i int) string { return fmt.Sprintf("w%05d", i) }

// slotOf is as large as an operator's: 40 variables, and the usual labels.
func slotOf(workload, colour string, replicas int32) *appsv1.Deployment {
	own := labels.Set{
		"app.kubernetes.io/instance": workload, "app.kubernetes.io/managed-by": "bench",
		"app.kubernetes.io/name": "shop", "app.kubernetes.io/component": "server", "slot": colour,
	}
	container := corev1.Container{Name: "app", Image: scenario.FirstImage,
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}}}
	for i := range 40 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprintf("SHOP_SETTING_NUMBER_%02d", i), Value: fmt.Sprintf("a value of ordinary length for %s, %d", workload, i)})
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: workload + "-" + colour, Labels: own},
		Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: own}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: own}, Spec: corev1.PodSpec{Containers: []corev1.Container{container}},
		}},
	}
}

func hpaOf(workload string, replicas int32) *autoscalingv2.HorizontalPodAutoscaler {
	return &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{Name: workload}, Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: workload + "-blue"},
		MinReplicas:    new(int32(1)), MaxReplicas: 2 * replicas,
	}}
}

func rolledOut(d *appsv1.Deployment) bool {
	return d.Status.ObservedGeneration == d.Generation && d.Status.UpdatedReplicas == *d.Spec.Replicas && d.Status.Replicas == *d.Spec.Replicas
}

// each works on a range of workloads, a few at a time.
func each(s *scenario.Scenario, from, to int, work func(workload string) error) {
	s.Helper()
	var group errgroup.Group
	group.SetLimit(16)
	for i := from; i < to; i++ {
		group.Go(func() error { return work(workloadName(i)) })
	}
	s.Must(group.Wait())
}

var memoryLine = regexp.MustCompile(`(?m)^(Vm\w+):\s+(\d+) kB`)

// memory returns a process's VmHWM (its peak) or VmRSS, in MiB.
func memory(b *testing.B, process *plane.Process, field string) float64 {
	b.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))
	for _, match := range memoryLine.FindAllStringSubmatch(string(text), -1) {
		if kib, _ := strconv.ParseFloat(match[2], 64); match[1] == field {
			return kib / 1024
		}
	}
	b.Fatalf("no %s for the process: %v", field, err)
	return 0
}

func quantile(samples []time.Duration, q float64) time.Duration {
	return slices.Sorted(slices.Values(samples))[min(len(samples)-1, int(q*float64(len(samples))))]
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// report leaves out the time of the whole benchmark, which says nothing.
func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range figures {
		b.ReportMetric(value, unit)
	}
}
