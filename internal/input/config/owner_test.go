package config

import "testing"

func TestBadOwner(t *testing.T) {
	owner := func(keys string) string { return "workloads: [{name: a, owner: {" + keys + "}}]" }
	const resource = "resource: gateways.example.com"
	const valid = resource + ", active: {label: a}"
	wantErrors(t, map[string]string{
		owner("resource: Gateway, active: {label: a}"): "give the plural and the group",
		owner(resource): "it needs `active`",
		owner(resource + ", active: {label: a, field: b}"):              "give one of field, label and annotation",
		owner(resource + `, active: {field: "spec.groups[0"}`):          "not a path such as spec.active",
		owner(valid + ", keepOut: [{equals: a}]"):                       "give one of field, label and annotation",
		owner(valid + ", rolling: {label: a, equals: b, notEquals: c}"): "not both",
	})
}

func TestConditions(t *testing.T) {
	c, err := Parse("c.yaml", []byte(`
workloads:
- name: a
  owner:
    resource: gateways.example.com
    active: {field: "status.${tier}.color"}
    keepOut: [{label: a}, {field: a, equals: true}, {field: a, notEquals: -1}, {field: a, equals: ""}]`))
	if err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string][4]bool{
		"":     {false, false, true, true},
		"true": {true, true, true, false},
		"-1":   {true, false, false, false},
	} {
		for i, condition := range c.Workloads[0].Owner.KeepOut {
			if got := condition.Holds(value); got != want[i] {
				t.Errorf("condition %d on %q: got %t", i, value, got)
			}
		}
	}
}

func TestExpandLeavesWhatItDoesNotKnow(t *testing.T) {
	got := Expand(`${a/b}-${c}{x=~"y$"}`, func(key string) (string, bool) { return "${c}1", key == "a/b" })
	if want := `${c}1-${c}{x=~"y$"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
