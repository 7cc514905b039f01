//go:build e2e

package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

var shrink = flag.Int("shrink", 1, "Divide the sizes of the benchmarks of rollouts and protection by this")

const (
	rolloutPatience = 3 * time.Second
	shortPatience   = "guards: {patience: 3s}"
	podsEach        = 10
)

func createPlain(s *scenario.Scenario, name, image string, replicas int32) (*appsv1.Deployment, error) {
	d := slotOf(name, "blue", replicas)
	d.Spec.Template.Spec.Containers[0].Image = image
	return s.Plane.Client.AppsV1().Deployments(s.Namespace).Create(s.Ctx, d, metav1.CreateOptions{})
}

func awaitRolling(s *scenario.Scenario, handover *scenario.Coordinator, count int) {
	s.Helper()
	s.Await("every rollout to be shown with all its pods", func() bool {
		time.Sleep(time.Second) // the list is long, and the cores are few
		var shown int
		for _, r := range handover.Status().Rollouts {
			if len(r.Problems) > 0 && r.Problems[0].Pods == podsEach {
				shown++
			}
		}
		return shown == count
	})
}

// BenchmarkRolloutsReport times from the creation of a Deployment, which is a little before its pod fails.
func BenchmarkRolloutsReport(b *testing.B) {
	s := scenario.Alone(b, plane.Options{WatchCache: true})
	handover := s.Run(scenario.RunOptions{Config: shortPatience, Flags: asInProduction})
	var worst time.Duration
	for _, fault := range []string{"imagepull", "crashloop", "oom", "badconfig", "unschedulable"} {
		began := time.Now()
		d, err := createPlain(s, fault, "shop:"+fault, 1)
		s.Must(err)
		handover.AwaitMetric(1, "handover_rollout_stuck", `name="`+d.Name+`"`)
		worst = max(worst, time.Since(began))
	}
	report(b, map[string]float64{"s-beyond-patience": (worst - rolloutPatience).Seconds()})
}

func createFinishedJob(s *scenario.Scenario, name string) error {
	jobs, template := s.Plane.Client.BatchV1().Jobs(s.Namespace), slotOf(name, "job", 1).Spec.Template
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	job, err := jobs.Create(s.Ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: batchv1.JobSpec{Template: template}}, metav1.CreateOptions{})
	if err == nil {
		job.Status = batchv1.JobStatus{StartTime: &job.CreationTimestamp, CompletionTime: &job.CreationTimestamp, Succeeded: 1, Conditions: []batchv1.JobCondition{
			{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
		}}
		_, err = jobs.UpdateStatus(s.Ctx, job, metav1.UpdateOptions{})
	}
	return err
}

// BenchmarkRolloutsMemory has as many finished Jobs as Deployments. It runs no controller, and writes the statuses and the pods itself.
func BenchmarkRolloutsMemory(b *testing.B) {
	fleet, rolling := 10000 / *shrink, 500 / *shrink
	s := scenario.Alone(b, plane.Options{WatchCache: true})
	s.Patience = 10 * time.Minute
	s.Plane.StopControllers()
	apps := s.Plane.Client.AppsV1()
	setAvailable := func(workload string, available int) (*appsv1.Deployment, error) {
		patch := fmt.Appendf(nil, `{"status":{"observedGeneration":1,"replicas":%d,"updatedReplicas":%[1]d,"readyReplicas":%d,"availableReplicas":%[2]d}}`, podsEach, available)
		return apps.Deployments(s.Namespace).Patch(s.Ctx, workload+"-blue", types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	const hash = "5d4f8b7c9"
	each(s, 0, fleet, func(w string) error {
		d, err := createPlain(s, w, "shop:probe", podsEach)
		if err != nil {
			return err
		}
		owner := metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment"))
		if _, err = apps.ReplicaSets(s.Namespace).Create(s.Ctx, &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Name: d.Name + "-" + hash, Labels: d.Labels, OwnerReferences: []metav1.OwnerReference{*owner}},
			Spec:       appsv1.ReplicaSetSpec{Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: d.Spec.Template},
		}, metav1.CreateOptions{}); err == nil {
			_, err = setAvailable(w, podsEach)
		}
		return err
	})
	each(s, 0, fleet, func(w string) error { return createFinishedJob(s, w) })
	handover := s.Run(scenario.RunOptions{Flags: asInProduction, Proxy: s.Proxy()})
	time.Sleep(5 * time.Second) // the guards' first round starts watches
	requests := handover.Proxy.Inject(func(r proxy.Request) bool { return r.Verb != "watch" }, proxy.Before(func(r proxy.Request) proxy.Verdict {
		b.Log("at rest:", r)
		return proxy.Pass
	}))
	time.Sleep(20 * time.Second)
	requests.Remove()
	if requests.Hits() > 0 {
		b.Errorf("%d requests at rest", requests.Hits())
	}
	handover.Scrape()
	atRest := memory(b, handover.Process(), "VmHWM")

	each(s, 0, rolling, func(w string) error {
		d, err := setAvailable(w, 0)
		for i := 0; i < podsEach && err == nil; i++ {
			pod := &corev1.Pod{ObjectMeta: *d.Spec.Template.ObjectMeta.DeepCopy(), Spec: d.Spec.Template.Spec}
			pod.Name, pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = fmt.Sprint(d.Name, "-", hash, "-", i), hash
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: d.Name + "-" + hash, UID: d.UID, Controller: new(true)}}
			_, err = s.Plane.Client.CoreV1().Pods(s.Namespace).Create(s.Ctx, pod, metav1.CreateOptions{})
		}
		return err
	})
	awaitRolling(s, handover, rolling)
	handover.Scrape()
	report(b, map[string]float64{
		"MiB-at-rest": atRest, "requests-at-rest": float64(requests.Hits()), "MiB-more-rolling": memory(b, handover.Process(), "VmHWM") - atRest,
	})
}

// BenchmarkRolloutsBeside times handovers alone, and then beside rollouts whose pods are not ready.
func BenchmarkRolloutsBeside(b *testing.B) {
	rolling := 500 / *shrink
	r := newRace(b, time.Second)
	// The rollouts have a namespace of their own, so that the handover's recorder need not keep them.
	others := scenario.On(b, r.Ground)
	others.Patience = 20 * time.Minute
	r.handover.Flags = append([]string{"-n", others.Namespace}, asInProduction...)
	r.handover.Restart()
	r.handover.AwaitSeen(r.moved)
	median := func() time.Duration {
		var moves []time.Duration
		for range max(1, 3 / *shrink) {
			took, _ := r.move()
			moves = append(moves, took)
		}
		return quantile(moves, 0.5)
	}
	alone := median()
	each(others, 0, rolling, func(w string) error {
		_, err := createPlain(others, w, "shop:probe", podsEach)
		return err
	})
	awaitRolling(others, r.handover, rolling)
	beside := median()
	report(b, map[string]float64{"s-alone": alone.Seconds(), "s-beside": beside.Seconds(), "ratio": float64(beside) / float64(alone)})
}

// BenchmarkRolloutsHealthy creates and then updates workloads whose pods start and end more slowly than the patience.
// Some have slow pulls or long init containers, and some lose a pod to an eviction.
func BenchmarkRolloutsHealthy(b *testing.B) {
	count := max(8, 200 / *shrink)
	s := scenario.Alone(b, plane.Options{WatchCache: true})
	s.Patience = 10 * time.Minute
	s.Node.SetDelays(s.Namespace, rolloutPatience+2*time.Second, rolloutPatience+time.Second)
	handover := s.Run(scenario.RunOptions{Config: shortPatience, Flags: asInProduction})
	random, apps := rand.New(rand.NewPCG(1, 2)), s.Plane.Client.AppsV1()
	for i := range count {
		s.Must(createHealthy(s, i, random))
	}
	awaitRest := func() {
		s.Await("a rollout to be shown", func() bool { return len(handover.Status().Rollouts) > 0 })
		s.Await("the rollouts to end", func() bool {
			time.Sleep(time.Second)
			return len(handover.Status().Rollouts) == 0
		})
	}
	awaitRest()
	for i := range count {
		patch := []byte(`{"spec":{"template":{"spec":` + updates[i%len(updates)] + `}}}`)
		var err error
		if name := workloadName(i) + "-blue"; isStateful(i) {
			_, err = apps.StatefulSets(s.Namespace).Patch(s.Ctx, name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
		} else {
			_, err = apps.Deployments(s.Namespace).Patch(s.Ctx, name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
		}
		s.Must(err)
	}
	s.Await("new pods", func() bool { return len(s.PodsOf("shop:2")) >= count/10 })
	evicted := sets.New[string]()
	for _, pod := range s.PodsOf("shop:2") {
		if owner := pod.OwnerReferences[0].Name; !evicted.Has(owner) {
			s.Evict(pod)
			evicted.Insert(owner)
		}
	}
	awaitRest()
	var reports float64
	for _, line := range handover.Log() {
		if line.Reason == "RolloutStuck" || strings.Contains(line.Message, "a bug") {
			reports++
			b.Error(line.Text)
		}
	}
	report(b, map[string]float64{"rollouts": float64(count), "evictions": float64(len(evicted)), "false-reports": reports})
}

const strategies = 6

// updates are not as many as the strategies, so that each meets each.
var updates = []string{
	`{"containers":[{"name":"app","image":"shop:2"}]}`, `{"containers":[{"name":"app","image":"shop:2"}]}`, `{"containers":[{"name":"app","image":"shop:2"}]}`,
	`{"containers":[{"name":"app","image":"shop:slowpull"}]}`, `{"initContainers":[{"name":"migrate","image":"shop:slowinit"}]}`,
}

func isStateful(i int) bool { return i%strategies >= 4 }

func createHealthy(s *scenario.Scenario, i int, random *rand.Rand) (err error) {
	d := slotOf(workloadName(i), "blue", 1+random.Int32N(4))
	d.Spec.MinReadySeconds = random.Int32N(5)
	rolling := func(surge, unavailable int32) *appsv1.RollingUpdateDeployment {
		return &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(surge)), MaxUnavailable: new(intstr.FromInt32(unavailable))}
	}
	set := &appsv1.StatefulSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.StatefulSetSpec{
		Replicas: d.Spec.Replicas, MinReadySeconds: d.Spec.MinReadySeconds, Selector: d.Spec.Selector, Template: d.Spec.Template,
	}}
	switch i % strategies {
	case 1:
		d.Spec.Strategy.RollingUpdate = rolling(1, 0)
	case 2:
		d.Spec.Strategy.RollingUpdate = rolling(0, 1)
	case 3:
		d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	case 4:
		set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	}
	if apps := s.Plane.Client.AppsV1(); isStateful(i) {
		_, err = apps.StatefulSets(s.Namespace).Create(s.Ctx, set, metav1.CreateOptions{})
	} else {
		_, err = apps.Deployments(s.Namespace).Create(s.Ctx, d, metav1.CreateOptions{})
	}
	return err
}
