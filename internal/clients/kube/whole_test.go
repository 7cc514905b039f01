package kube

import (
	"encoding/json"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func templateOf(t *testing.T, spec string) Template {
	t.Helper()
	var d WholeDeployment
	if err := yaml.Unmarshal([]byte("spec: {template: {spec: "+spec+"}}"), &d); err != nil {
		t.Fatal(err)
	}
	return d.Template()
}

func TestNewerFieldsFollowTheirItemsThroughAChange(t *testing.T) {
	template := templateOf(t, `{later: 9007199254740993, containers: [{name: app, image: "shop:1", sandbox: {kind: vm},
		env: [{name: A, value: a}, {name: B, valueFrom: {vaultRef: b}}, {name: C, valueFrom: {vaultRef: c}}]}]}`).Copy()
	app := &template.Spec.Containers[0]
	app.Image, app.Env = "shop:2", []corev1.EnvVar{app.Env[1], {Name: "C", Value: "plain"}}

	const want = `{"metadata":{},"spec":{"containers":[{"env":[{"name":"B","valueFrom":{"vaultRef":"b"}},{"name":"C","value":"plain"}],` +
		`"image":"shop:2","name":"app","resources":{},"sandbox":{"kind":"vm"}}],"later":9007199254740993}}`
	if got, err := json.Marshal(template); err != nil || string(got) != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
	if got := template.NewerFields(); !slices.Equal(got, []string{
		"spec.template.spec.containers[0].env[0].valueFrom.vaultRef", "spec.template.spec.containers[0].sandbox", "spec.template.spec.later",
	}) {
		t.Errorf("the newer fields are %q", got)
	}
}

func TestANewerFieldTellsTemplatesApart(t *testing.T) {
	first := templateOf(t, "{later: 1, containers: [{name: app}]}")
	for spec, want := range map[string]bool{"{later: 1, containers: [{name: app}]}": true, "{later: 2, containers: [{name: app}]}": false, "{containers: [{name: app}]}": false} {
		if other := templateOf(t, spec); first.Equal(other) != want || other.Equal(first) != want {
			t.Errorf("%s: Equal is not %t", spec, want)
		}
	}
}
