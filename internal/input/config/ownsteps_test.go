package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/handover-dev/handover/internal/keys"
)

const withChecks = `
prometheus: {address: "http://localhost:9090"}
checks: {errors: {query: up, min: 1}}
defaults: {steps: [{percent: 50, approval: true, check: errors}]}`

func ownSteps(t *testing.T, annotation string) (steps, mark, problem string) {
	t.Helper()
	c, err := Parse("config", []byte(withChecks))
	if err != nil {
		t.Fatal(err)
	}
	d := ReadAnnotations([]Annotated{{Kind: "Deployment", Name: "blue", Annotations: map[string]string{keys.Steps: annotation}}})
	all, mark, err := c.WithOwnSteps(c.Defaults.Steps, d)
	if err != nil {
		problem = err.Error()
	} else if d.Problem != nil {
		problem = d.Problem.Message
	}
	for _, s := range all {
		steps += fmt.Sprintf("[%d", s.Percent)
		if s.Check != nil {
			steps += " " + s.Check.Query
		}
		if s.Approval {
			steps += " approval"
		}
		steps += "]"
	}
	return steps, mark, problem
}

func TestOwnStepsOnlyAdd(t *testing.T) {
	const fixed, unreadable = "[50 up approval]", "[1 approval][50 up approval]"
	for annotation, want := range map[string]struct{ steps, problem string }{
		"":                                 {fixed, ""},
		"[]":                               {fixed, ""},
		"[{percent: 50, approval: false}]": {fixed + "[50]", ""},
		`[{"percent": 10, "check": "errors"}, {"percent": "80%"}]`:      {"[10 up]" + fixed + "[80]", ""},
		"\ufeff# ours\r\n---\r\n- percent: 10\r\n  soak: 1m\r\n---\r\n": {"[10]" + fixed, ""},
		"[{percent: 10, check: {query: secrets, max: 1}}]":              {unreadable, "put it under `checks` in the config"},
		"[{percent: 10, check: eror}]":                                  {unreadable, `unknown check "eror"`},
		"[{percent: 60}, {percent: 10}]":                                {unreadable, "below the 60% of the step before"},
		"percent: 10":                                                   {unreadable, "expected a list"},
		strings.Repeat(" ", longestOwnSteps+1):                          {unreadable, "limit of 16 KiB"},
	} {
		steps, _, problem := ownSteps(t, annotation)
		if steps != want.steps || !strings.Contains(problem, want.problem) || want.problem == "" && problem != "" {
			t.Errorf("%.60q gives %s and the problem %q, want %s and %q", annotation, steps, problem, want.steps, want.problem)
		}
	}
}

func TestTheMarkFollowsTheMeaningOfOwnSteps(t *testing.T) {
	mark := func(annotation string) string { _, mark, _ := ownSteps(t, annotation); return mark }
	if ten := mark("[{percent: 10}]"); ten != mark("- percent: 10%") || ten == mark("[{percent: 20}]") || mark("[]") != "" {
		t.Errorf("the marks are %q, %q, %q and %q", ten, mark("- percent: 10%"), mark("[{percent: 20}]"), mark("[]"))
	}
}

func TestBadChecksAndLimitsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"maxConcurrent: 0":                                 "leave it out for no limit",
		"checks: {errors: latency}":                        `"errors" needs a name, a query`,
		"defaults: {steps: [{percent: 5, check: errors}]}": "the config has no `checks`",
	} {
		if _, err := Parse("config", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
