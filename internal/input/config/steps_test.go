package config

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/handover-dev/handover/internal/fsm/steps"
)

func wantErrors(t *testing.T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if _, err := Parse("c.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %s", text, err, want)
		}
	}
}

func TestStepsAreInheritedOrReplacedWhole(t *testing.T) {
	c, err := Parse("c.yaml", []byte(`
prometheus: {address: "https://prometheus.example"}
defaults:
  autoscaling: scale-up-only
  steps:
  - {percent: 10%, soak: 5m, check: {query: up, min: 1}}
  - {percent: 50, approval: true, check: {query: errors, max: 1e-3, interval: 5s}}
workloads:
- {name: inherits}
- {name: none, steps: []}
- {name: own, steps: [{percent: 100}]}`))
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range [][]steps.Step{
		{{Percent: 10, Soak: 5 * time.Minute, CheckEvery: 30 * time.Second}, {Percent: 50, Approval: true, CheckEvery: 5 * time.Second}},
		nil,
		{{Percent: 100}},
	} {
		got := c.Workloads[i].Over(c.Defaults).Resolve(Builtin)
		if diff := cmp.Diff(want, got.Steps); diff != "" || !got.FollowLoad {
			t.Errorf("%s: scale-up-only is %t; steps (-want +got):\n%s", c.Workloads[i].Name, got.FollowLoad, diff)
		}
	}
}

func TestBadSteps(t *testing.T) {
	steps := func(list string) string {
		return "prometheus: {address: \"http://prometheus.example\"}\ndefaults: {steps: [" + list + "]}"
	}
	check := func(keys string) string { return steps("{percent: 5, check: {" + keys + "}}") }
	wantErrors(t, map[string]string{
		steps("{soak: 1m}"):                          "steps[0]: a step needs a percent",
		steps("{percent: 0}"):                        "not a percentage from 1 to 100",
		steps("{percent: 101%}"):                     "not a percentage from 1 to 100",
		steps("{percent: 50}, {percent: 20}"):        "steps[1]: its 20% is below the 50%",
		steps(strings.Repeat("{percent: 1}, ", 101)): "more than the limit of 100",
		check("max: 1"):                              "a check needs a query",
		check("query: up"):                           "a check needs a min or a max",
		check("query: up, min: 2, max: 1"):           "nothing could pass",
		check("query: up, max: NaN"):                 "is not a number",
		check("query: up, max: 1, interval: 10ms"):   "at least 1s",
		check("query: up, max: 1, address: x"):       `unknown key "address"`,

		"workloads: [{name: a, steps: [{percent: 5, check: {query: up, min: 1}}]}]": "the config has no `prometheus",
	})
}

func TestBadPrometheus(t *testing.T) {
	const address = `prometheus: {address: "http://prometheus.example", `
	wantErrors(t, map[string]string{
		`prometheus: {address: "prometheus.example:9090"}`:             "must begin with http",
		`prometheus: {address: "http://me:secret@prometheus.example"}`: "give credentials by username",
		address + "username: me}":                                      "go together",
		address + "username: me, passwordFile: a, bearerTokenFile: b}": "not both",
	})
}

func TestBadService(t *testing.T) {
	wantErrors(t, map[string]string{
		"workloads: [{name: a, service: b, maxSurge: 1}]":      "implies a maxSurge of 100%",
		"workloads: [{name: a, serviceDelay: 1s}]":             "it needs a service",
		"workloads: [{name: a, service: B}]":                   `"B" is not valid`,
		"workloads: [{selector: a, groupBy: [a], service: b}]": "give each its own rule",
	})
}
