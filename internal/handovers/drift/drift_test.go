package drift

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"
)

func spec(t *testing.T, slot, labels, pod string) *appsv1.DeploymentSpec {
	t.Helper()
	var s appsv1.DeploymentSpec
	text := fmt.Sprintf("{selector: {matchLabels: {slot: %s}}, template: {metadata: {labels: {slot: %[1]s, %s}}, spec: %s}}", slot, labels, pod)
	if err := yaml.UnmarshalStrict([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	return &s
}

func TestFieldsAreNamedWithoutTheirValues(t *testing.T) {
	const base = "{containers: [{name: app, image: v1, env: [{name: TOKEN, value: secret}, {name: MODE, value: a}], resources: {requests: {cpu: 1}}}]}"
	for name, c := range map[string]struct {
		labels, pod string
		want        []string
	}{
		"only the selectors' labels differ": {"team: shop", base, nil},
		"the same, spelled otherwise": {"team: shop",
			"{containers: [{name: app, image: v1, env: [{name: MODE, value: a}, {name: TOKEN, value: secret}], resources: {requests: {cpu: 1000m}}}]}", nil},
		"last month's environment": {"team: web",
			"{containers: [{name: app, image: v2, env: [{name: TOKEN, value: older}, {name: DEBUG, value: '1'}], resources: {requests: {cpu: 2}}}, {name: log, image: l}]}",
			[]string{"containers[app].env[DEBUG]", "containers[app].env[MODE]", "containers[app].env[TOKEN]", "containers[app].image",
				"containers[app].resources.requests.cpu", "containers[log]", "metadata.labels.team"}},
		"a variable set twice": {"team: shop",
			"{containers: [{name: app, image: v1, env: [{name: TOKEN, value: secret}, {name: MODE, value: a}, {name: MODE, value: b}], resources: {requests: {cpu: 1}}}]}",
			[]string{"containers[app].env[MODE]"}},
	} {
		if got := Fields(spec(t, "blue", "team: shop", base), spec(t, "green", c.labels, c.pod)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
