package declared

import (
	"fmt"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/yaml"
)

func spec(t *testing.T, text string) (s autoscalingv2.HorizontalPodAutoscalerSpec) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestQuantitiesAreComparedAsNumbers(t *testing.T) {
	for _, source := range []string{"resource", "containerResource", "pods", "object", "external"} {
		for _, key := range []string{"value", "averageValue"} {
			with := func(quantity string) autoscalingv2.HorizontalPodAutoscalerSpec {
				return spec(t, fmt.Sprintf("metrics: [{%s: {target: {%s: %s}}}]", source, key, quantity))
			}
			if !SameMeaning(with("1000"), with("1k")) || !SameMeaning(with("1.5"), with("1500m")) {
				t.Errorf("%s.%s: a spelling counts as a change", source, key)
			}
			if SameMeaning(with("1024"), with("1k")) || SameMeaning(with("1.5"), with("1501m")) {
				t.Errorf("%s.%s: a change is missed", source, key)
			}
		}
	}
}

func TestServerDefaultsAreNoDifference(t *testing.T) {
	const cpu, pods = "{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}", "{type: Pods, pods: {metric: {name: rps}}}"
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"{}", "{minReplicas: 1, metrics: [" + cpu + "]}", true},
		{"{}", "behavior: {scaleDown: {selectPolicy: Max, policies: [{type: Percent, value: 100, periodSeconds: 15}]}}", true},
		{"metrics: [" + cpu + "," + pods + "]", "metrics: [" + pods + "," + cpu + "]", true},
		{"metrics: [" + cpu + "," + cpu + "]", "metrics: [" + pods + "," + cpu + "]", false},
		{"{}", "minReplicas: 2", false},
		{"{}", "behavior: {scaleDown: {stabilizationWindowSeconds: 300}}", false},
	} {
		if got := SameMeaning(spec(t, c.a), spec(t, c.b)); got != c.same {
			t.Errorf("%s against %s: same is %v", c.a, c.b, got)
		}
	}
}
