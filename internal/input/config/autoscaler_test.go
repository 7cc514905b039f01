package config

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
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

func TestAFileCutAtALineCountsOnceItRests(t *testing.T) {
	const first = "workloads:\n- name: a\n"
	path := filepath.Join(t.TempDir(), "c.yaml")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(first + "- name: b\n")
	file, _, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	file.rest = 300 * time.Millisecond
	write(first)

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	doubted, rules := false, -1
	file.Watch(ctx, func(config *Config, err error) {
		if doubted = doubted || err != nil; config != nil {
			rules = len(config.Workloads)
			stop()
		}
	})
	if !doubted || rules != 1 {
		t.Errorf("doubted at first: %v; rules in the end: %d", doubted, rules)
	}
}
