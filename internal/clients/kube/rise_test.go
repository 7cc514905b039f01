package kube

import (
	"fmt"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/yaml"

	"github.com/handover-dev/handover/fsm"
)

func TestRiseOf(t *testing.T) {
	const hpa = `
spec:
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}
  - {type: Pods, pods: {target: {type: AverageValue, averageValue: 1k}}}
status:
  currentReplicas: 2
  desiredReplicas: %d
  conditions: [{type: AbleToScale, reason: %s}]
  currentMetrics: [%s]`
	const metrics = "{resource: {current: {averageUtilization: 100, averageValue: 100m}}}, {pods: {current: {averageValue: %d}}}"
	for name, c := range map[string]struct {
		desired         int
		reason, metrics string
		want            fsm.Rise
	}{
		"the first metric leads":  {3, "SucceededRescale", fmt.Sprintf(metrics, 500), fsm.Rise{From: 2, Factor: 1.25}},
		"the second metric leads": {4, "SucceededRescale", fmt.Sprintf(metrics, 1750), fsm.Rise{From: 2, Factor: 1.75}},
		"a policy holds it back":  {3, "SucceededRescale", fmt.Sprintf(metrics, 9000), fsm.Rise{From: 2, Factor: 1.5}},
		"from before a pause":     {3, "FailedGetScale", fmt.Sprintf(metrics, 500), fsm.Rise{}},
		"down":                    {1, "SucceededRescale", fmt.Sprintf(metrics, 500), fsm.Rise{}},
		"up to the minimum":       {5, "SucceededRescale", "", fsm.Rise{}},
	} {
		var h autoscalingv2.HorizontalPodAutoscaler
		if err := yaml.Unmarshal(fmt.Appendf(nil, hpa, c.desired, c.reason, c.metrics), &h); err != nil {
			t.Fatal(err)
		}
		if got := riseOf(&h); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
