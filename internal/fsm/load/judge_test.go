package load

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	custommetrics "k8s.io/metrics/pkg/apis/custom_metrics/v1beta2"
	resourcemetrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

var judgedAt = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

const sampleWindow = 15 * time.Second

// podGroup is pods that are alike. Each requests 100m of CPU.
type podGroup struct {
	count int
	// readyFor is zero for pods that are not ready, and milli for pods with no sample.
	readyFor, sampleAge time.Duration
	milli               int64
}

func warmPods(count int, milli int64) podGroup {
	return podGroup{count: count, readyFor: time.Hour, milli: milli}
}

func cpuOf(milli int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(milli, resource.DecimalSI)}
}

// usageOf has each sample both as CPU and as a custom metric.
func usageOf(metrics []autoscalingv2.MetricSpec, groups ...podGroup) Usage {
	u := Usage{HPA: &autoscalingv2.HorizontalPodAutoscaler{}, Custom: map[int][]custommetrics.MetricValue{}}
	u.HPA.Spec.MaxReplicas, u.HPA.Spec.Metrics, u.HPA.Status.CurrentReplicas = 20, metrics, 6
	for _, g := range groups {
		for range g.count {
			pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("web-", len(u.Pods))}}
			pod.Spec.Containers = []corev1.Container{{Name: "app", Resources: corev1.ResourceRequirements{Requests: cpuOf(100)}}}
			if g.readyFor > 0 {
				pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(judgedAt.Add(-g.readyFor))}}
			}
			if u.Pods = append(u.Pods, pod); g.milli == 0 {
				continue
			}
			at := metav1.NewTime(judgedAt.Add(-g.sampleAge))
			u.Resources = append(u.Resources, resourcemetrics.PodMetrics{
				ObjectMeta: pod.ObjectMeta, Timestamp: at, Window: metav1.Duration{Duration: sampleWindow},
				Containers: []resourcemetrics.ContainerMetrics{{Name: "app", Usage: cpuOf(g.milli)}},
			})
			u.Custom[0] = append(u.Custom[0], custommetrics.MetricValue{DescribedObject: corev1.ObjectReference{Name: pod.Name}, Timestamp: at, Value: cpuOf(g.milli)[corev1.ResourceCPU]})
		}
	}
	return u
}

func TestJudge(t *testing.T) {
	utilization := autoscalingv2.MetricTarget{AverageUtilization: new(int32(80))}
	average := autoscalingv2.MetricTarget{AverageValue: new(resource.MustParse("80m"))}
	external := func(target autoscalingv2.MetricTarget) []autoscalingv2.MetricSpec {
		return []autoscalingv2.MetricSpec{{Type: autoscalingv2.ExternalMetricSourceType, External: &autoscalingv2.ExternalMetricSource{Target: target}}}
	}
	cpu := []autoscalingv2.MetricSpec{{Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: utilization}}}
	appCPU := []autoscalingv2.MetricSpec{{ContainerResource: &autoscalingv2.ContainerResourceMetricSource{Name: corev1.ResourceCPU, Container: "app", Target: utilization}}}
	custom := []autoscalingv2.MetricSpec{{Pods: &autoscalingv2.PodsMetricSource{Target: average}}}
	queue, latency := external(average), external(autoscalingv2.MetricTarget{Value: average.AverageValue})

	reports := func(value string) func(*Usage) {
		return func(u *Usage) {
			current := autoscalingv2.MetricValueStatus{AverageValue: new(resource.MustParse(value)), Value: new(resource.MustParse(value))}
			u.HPA.Status.CurrentMetrics = []autoscalingv2.MetricStatus{{Type: autoscalingv2.ExternalMetricSourceType, External: &autoscalingv2.ExternalMetricStatus{Current: current}}}
		}
	}
	sidecar := func(request corev1.ResourceList) func(*Usage) {
		return func(u *Usage) {
			for i := range u.Pods {
				u.Pods[i].Spec.InitContainers = []corev1.Container{
					{Name: "migrate"},
					{Name: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways), Resources: corev1.ResourceRequirements{Requests: request}},
				}
			}
		}
	}
	noneWarm := machine.Load{Unknown: "no pod with metrics is past its warm-up; any rise in their use counts as load, which may add a pod too many"}

	for name, c := range map[string]struct {
		usage Usage
		edit  func(*Usage)
		want  machine.Load
	}{
		"pods that warm up are not heard":       {usage: usageOf(cpu, warmPods(3, 78), podGroup{count: 3, readyFor: 30 * time.Second, milli: 240})},
		"but they share the load":               {usage: usageOf(cpu, warmPods(3, 160), podGroup{count: 3, readyFor: 30 * time.Second, milli: 480}), want: machine.Load{Need: 12}},
		"unless they have no sample":            {usage: usageOf(cpu, warmPods(5, 96), warmPods(1, 0))},
		"fewer pods carry the same load":        {usage: usageOf(cpu, warmPods(5, 96), podGroup{count: 3})},
		"a pod that just came shared little":    {usage: usageOf(cpu, warmPods(5, 96), podGroup{count: 3, readyFor: 2 * time.Second, milli: 240})},
		"or nothing, if the sample is older":    {usage: usageOf(cpu, podGroup{5, time.Hour, 30 * time.Second, 96}, podGroup{count: 3, readyFor: 20 * time.Second, milli: 240})},
		"on target, as memory is, with a surge": {usage: usageOf(cpu, warmPods(8, 80))},
		"within the tolerance":                  {usage: usageOf(cpu, warmPods(6, 87))},
		"beyond it":                             {usage: usageOf(cpu, warmPods(6, 90)), want: machine.Load{Need: 7}},
		"no more than the maximum":              {usage: usageOf(cpu, warmPods(6, 8000)), edit: func(u *Usage) { u.HPA.Spec.MaxReplicas = 9 }, want: machine.Load{Need: 9}},
		"nor than the default policies allow":   {usage: usageOf(cpu, warmPods(6, 8000)), want: machine.Load{Need: 12}},
		"all pods are new":                      {usage: usageOf(cpu, podGroup{count: 6, readyFor: 30 * time.Second, milli: 240}), want: noneWarm},
		"a sample from the warm-up":             {usage: usageOf(cpu, podGroup{6, 90 * time.Second, 40 * time.Second, 240}), want: noneWarm},
		"a sample that began in the warm-up":    {usage: usageOf(cpu, podGroup{6, 65 * time.Second, 0, 240}), want: noneWarm},
		"a node whose clock is ahead":           {usage: usageOf(cpu, podGroup{6, 30 * time.Second, -time.Hour, 240}), want: noneWarm},
		"a pod that is not ready":               {usage: usageOf(cpu, warmPods(6, 78), podGroup{count: 2, milli: 1000})},
		"a pod that is ending": {
			usage: usageOf(cpu, warmPods(1, 1000), warmPods(6, 78)), edit: func(u *Usage) { u.Pods[0].DeletionTimestamp = &metav1.Time{Time: judgedAt} },
		},
		"unreadable metrics": {
			usage: usageOf(cpu, warmPods(6, 0)), edit: func(u *Usage) { u.Unread = errors.New("the metrics of pods: forbidden") },
			want: machine.Load{Unknown: "Handover cannot read the metrics of pods: forbidden"},
		},
		"a sidecar's request counts":     {usage: usageOf(cpu, warmPods(6, 160)), edit: sidecar(cpuOf(100))},
		"a sidecar with no request":      {usage: usageOf(cpu, warmPods(6, 160)), edit: sidecar(nil), want: noneWarm},
		"the metric of one container":    {usage: usageOf(appCPU, warmPods(6, 160)), edit: sidecar(nil), want: machine.Load{Need: 12}},
		"a custom metric of pods":        {usage: usageOf(custom, warmPods(3, 160), podGroup{count: 3, readyFor: 30 * time.Second, milli: 480}), want: machine.Load{Need: 12}},
		"a total needs no warm pod":      {usage: usageOf(queue, podGroup{count: 8}), edit: func(u *Usage) { u.External = map[int]float64{0: 0.95} }, want: machine.Load{Need: 12}},
		"the HPA's average errs low":     {usage: usageOf(queue, podGroup{count: 8}), edit: reports("120m"), want: machine.Load{Need: 9}},
		"pods that a quota refuses":      {usage: usageOf(queue, warmPods(3, 0)), edit: reports("160m")},
		"a plain value, by ready pods":   {usage: usageOf(latency, warmPods(5, 0), podGroup{count: 3}), edit: reports("160m"), want: machine.Load{Need: 10}},
		"one blind metric hides no load": {usage: usageOf(slices.Concat(cpu, queue), warmPods(6, 160)), want: machine.Load{Need: 12, Unknown: "the HPA has no value for one of its metrics"}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.edit != nil {
				c.edit(&c.usage)
			}
			if got := new(Judge).Next(c.usage, machine.Measurement{Count: 6, WarmUp: time.Minute}, judgedAt); got.Need != c.want.Need || got.Unknown != c.want.Unknown {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestWhenNoPodMisleadsAnyLonger(t *testing.T) {
	cpu := []autoscalingv2.MetricSpec{{Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{AverageUtilization: new(int32(80))}}}}
	young := func(count int, milli int64) podGroup {
		return podGroup{count: count, readyFor: 30 * time.Second, milli: milli}
	}
	for name, c := range map[string]struct {
		pods        []podGroup
		warm, blind bool
	}{
		"past their warm-up":     {[]podGroup{warmPods(6, 200)}, true, false},
		"calmed down":            {[]podGroup{young(6, 80)}, true, false},
		"one is still busy":      {[]podGroup{young(5, 80), young(1, 240)}, false, false},
		"one has no reading yet": {[]podGroup{young(5, 80), young(1, 0)}, false, false},
		"none has ever had one":  {[]podGroup{young(6, 0)}, false, true},
	} {
		if got := new(Judge).Next(usageOf(cpu, c.pods...), machine.Measurement{Count: 6, WarmUp: time.Minute}, judgedAt); got.Warm != c.warm || got.Blind != c.blind {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAPodStaysWarmWhenTheLoadFalls(t *testing.T) {
	cpu := []autoscalingv2.MetricSpec{{Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{AverageUtilization: new(int32(80))}}}}
	var judge Judge
	for _, milli := range []int64{80, 240, 80} {
		u := usageOf(cpu, podGroup{count: 6, readyFor: 30 * time.Second, milli: milli})
		if got := judge.Next(u, machine.Measurement{Count: 6, WarmUp: time.Minute}, judgedAt); !got.Warm {
			t.Errorf("at %dm: got %+v", milli, got)
		}
	}
}
