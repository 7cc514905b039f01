package load

import (
	"slices"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// story measures every 15 seconds, and gives the workload each count that is asked for.
type story struct {
	resource corev1.ResourceName
	scaleUp  autoscalingv2.HPAScalingRules
	edit     func(step int, u *Usage)
	// steps are the pods at each measurement. Their readyFor is that at the first.
	steps [][]podGroup
	want  []int32
}

func (s story) counts() (counts []int32) {
	judge, terms := new(Judge), machine.Measurement{Count: 6, WarmUp: 10 * time.Minute}
	if s.scaleUp.SelectPolicy != nil {
		terms.ScaleUp = string(*s.scaleUp.SelectPolicy)
	}
	target := autoscalingv2.MetricTarget{AverageValue: new(resource.MustParse("80m"))}
	for step, groups := range s.steps {
		u := usageOf([]autoscalingv2.MetricSpec{{Resource: &autoscalingv2.ResourceMetricSource{Name: s.resource, Target: target}}}, groups...)
		now := judgedAt.Add(time.Duration(step) * sampleWindow)
		for i, sample := range u.Resources {
			u.Resources[i].Timestamp.Time = now
			sample.Containers[0].Usage[s.resource] = sample.Containers[0].Usage[corev1.ResourceCPU]
		}
		frozen := s.scaleUp
		frozen.SelectPolicy = new(autoscalingv2.DisabledPolicySelect)
		u.HPA.Spec.Behavior = &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleUp: &frozen}
		if s.edit != nil {
			s.edit(step, &u)
		}
		terms.Count = max(terms.Count, judge.Next(u, terms, now).Need)
		counts = append(counts, terms.Count)
	}
	return counts
}

func TestTheJudgeOverTime(t *testing.T) {
	young := func(count int, milli int64) []podGroup {
		return []podGroup{{count: count, readyFor: 20 * time.Second, milli: milli}}
	}
	warm := func(milli int64) []podGroup { return []podGroup{warmPods(6, milli)} }
	overloaded := func(steps int) [][]podGroup { return slices.Repeat([][]podGroup{warm(400)}, steps) }
	// In this first step the old pods have other names than the new ones.
	oldFirst := func(step int, u *Usage) {
		for i := range u.Pods {
			if step == 0 {
				u.Pods[i].UID = "old"
			}
		}
	}
	flaps := func(ready corev1.ConditionStatus, startedAgo time.Duration, from int) func(int, *Usage) {
		return func(step int, u *Usage) {
			for i := range u.Pods {
				if status := &u.Pods[i].Status; step >= from {
					status.StartTime = &metav1.Time{Time: judgedAt.Add(-startedAgo)}
					status.Conditions[0].Status, status.Conditions[0].LastTransitionTime.Time = ready, judgedAt.Add(time.Duration(step)*sampleWindow-time.Second)
				}
			}
		}
	}
	twoAMinute := []autoscalingv2.HPAScalingPolicy{{Type: autoscalingv2.PodsScalingPolicy, Value: 2, PeriodSeconds: 60}}
	orHalf := append(slices.Clone(twoAMinute), autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 50, PeriodSeconds: 60})

	for name, s := range map[string]story{
		"a warm-up that stays or falls":   {steps: [][]podGroup{young(6, 240), young(6, 250), young(6, 160), young(6, 100)}, want: []int32{6, 6, 6, 6}},
		"a pod that has calmed down":      {steps: [][]podGroup{young(6, 240), young(6, 80), young(6, 160)}, want: []int32{6, 6, 12}},
		"use that rises in a warm-up":     {steps: [][]podGroup{young(6, 240), young(6, 320)}, want: []int32{6, 12}},
		"a surge that ends":               {steps: [][]podGroup{young(8, 180), young(6, 240), young(5, 288)}, want: []int32{6, 6, 6}},
		"more pods that each warm up":     {steps: [][]podGroup{young(5, 256), young(8, 220), young(6, 240)}, want: []int32{6, 6, 6}},
		"pods that get no traffic yet":    {steps: [][]podGroup{warm(80), young(6, 5), young(6, 240)}, edit: oldFirst, want: []int32{6, 6, 6}},
		"memory that grows in a warm-up":  {resource: corev1.ResourceMemory, steps: [][]podGroup{young(6, 60), young(6, 240)}, want: []int32{6, 6}},
		"readiness that flaps":            {steps: [][]podGroup{warm(80), warm(160)}, edit: flaps(corev1.ConditionTrue, time.Minute, 1), want: []int32{6, 12}},
		"that stays down":                 {steps: [][]podGroup{warm(80), warm(160)}, edit: flaps(corev1.ConditionFalse, time.Minute, 1), want: []int32{6, 12}},
		"that flapped before the rollout": {steps: [][]podGroup{warm(160)}, edit: flaps(corev1.ConditionFalse, time.Hour, 0), want: []int32{12}},
		"a restart warms up again": {steps: [][]podGroup{warm(80), young(6, 240)}, want: []int32{6, 6}, edit: func(step int, u *Usage) {
			for i := range u.Pods {
				u.Pods[i].Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: int32(step)}}
			}
		}},
		"two pods a minute":    {scaleUp: autoscalingv2.HPAScalingRules{Policies: twoAMinute}, steps: overloaded(7), want: []int32{8, 8, 8, 8, 8, 10, 10}},
		"the greater policy":   {scaleUp: autoscalingv2.HPAScalingRules{Policies: orHalf}, steps: overloaded(1), want: []int32{9}},
		"the lesser policy":    {scaleUp: autoscalingv2.HPAScalingRules{Policies: orHalf, SelectPolicy: new(autoscalingv2.MinChangePolicySelect)}, steps: overloaded(1), want: []int32{8}},
		"no scaling up at all": {scaleUp: autoscalingv2.HPAScalingRules{SelectPolicy: new(autoscalingv2.DisabledPolicySelect)}, steps: overloaded(1), want: []int32{6}},
		"a window": {
			scaleUp: autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: new(int32(30))},
			steps:   [][]podGroup{warm(160), warm(80), warm(160), warm(120), warm(160)}, want: []int32{6, 6, 6, 9, 9},
		},
		"a wide tolerance":   {scaleUp: autoscalingv2.HPAScalingRules{Tolerance: new(resource.MustParse("0.5"))}, steps: [][]podGroup{warm(115), warm(125)}, want: []int32{6, 10}},
		"a narrow tolerance": {scaleUp: autoscalingv2.HPAScalingRules{Tolerance: new(resource.MustParse("0.01"))}, steps: [][]podGroup{warm(83)}, want: []int32{7}},
	} {
		if s.resource == "" {
			s.resource = corev1.ResourceCPU
		}
		if got := s.counts(); !slices.Equal(got, s.want) {
			t.Errorf("%s: the counts are %v, want %v", name, got, s.want)
		}
	}
}
