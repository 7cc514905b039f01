package config

import (
	"strings"
	"testing"
)

func TestBadAutoscalersNameTheirCause(t *testing.T) {
	const pods = "{maxReplicas: 2, metrics: [{type: Pods, pods: {metric: {name: a}, target: {type: AverageValue, averageValue: "
	for autoscaler, want := range map[string]string{
		"{}":                               "give maxReplicas",
		"{minReplicas: 0, maxReplicas: 2}": "minReplicas: it must be at least 1",
		"{maxReplicas: 2, metrics: [{type: Pod}]}":                  `did you mean "Pods"`,
		"{maxReplicas: 2, metrics: [{type: Pods, external: {}}]}":   "needs that source and no other",
		"{maxReplicas: 2, behaviour: {}}":                           `did you mean "behavior"`,
		"{maxReplicas: 2, behavior: {scaleUp: {selectPolicy: no}}}": "unknown value",
		pods + "1 k}}}]}":         "not a quantity",
		pods + "1e999999999}}}]}": "not a quantity",
		pods + "0}}}]}":           "averageValue above 0",
	} {
		_, err := Parse("c.yaml", []byte("workloads:\n- name: web\n  autoscaler: "+autoscaler))
		if err == nil || !strings.HasPrefix(err.Error(), "c.yaml:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want line 3 and %q", autoscaler, err, want)
		}
	}
}
