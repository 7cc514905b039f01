package config

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

func TestRulesThatProtect(t *testing.T) {
	c, err := Parse("handover.yaml", []byte(`
workloads:
- {name: api, protect: true, namespace: shop}
- {name: api, deployments: [blue, green]}
- {name: listed, protect: true, deployments: [blue, b, c]}
- {name: java, protect: true, selector: runtime=jvm, warmUp: 3m}
- {name: off, protect: false}`))
	if err != nil {
		t.Fatal(err)
	}
	if len(c.Workloads) != 2 || c.Workloads[0].Protect || c.Workloads[1].Protect {
		t.Errorf("the rules for pairs are %+v", c.Workloads)
	}
	jvm := labels.Set{"runtime": "jvm"}
	for _, want := range []struct {
		namespace, name string
		labels          labels.Set
		rule            string
	}{
		{"shop", "api", jvm, "api"}, {"other", "api", nil, ""}, {"other", "api", jvm, "java"},
		{"shop", "c", nil, "listed"}, {"shop", "listed", nil, ""}, {"shop", "java", nil, ""}, {"shop", "off", nil, ""},
	} {
		var got string
		if rule := c.ProtectionOf(want.namespace, want.name, want.labels); rule != nil {
			got = rule.Name
		}
		if got != want.rule {
			t.Errorf("%+v has the rule %q", want, got)
		}
	}
	if got := c.ProtectionOf("shop", "x", jvm).Resolve(Builtin).WarmUp; got != 3*time.Minute {
		t.Errorf("the warm-up is %s", got)
	}
}

func TestMistakesInRulesThatProtect(t *testing.T) {
	for rule, want := range map[string]string{
		"{name: a, protect: true, maxSurge: 2}":                     "takes only steps, onStall, warmUp",
		"{protect: true, selector: a=b}":                            "needs a name",
		"{name: a, protect: maybe}":                                 "protect",
		"{name: a, protect: true, service: shop}":                   "names no pair",
		"{name: a, protect: true, selector: a, groupBy: [a]}":       "names no pair",
		"{name: a, protect: true, selector: a=b, deployments: [a]}": "not both",
		"{name: a, protect: true, deployments: []}":                 "deployments",
		"{name: a, protect: true, warmUp: 60}":                      "warmUp",
		"{name: a, protect: true, warmUp: -1s}":                     "warmUp",
	} {
		if _, err := Parse("handover.yaml", []byte("workloads: ["+rule+"]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", rule, err, want)
		}
	}
}

func TestAnnotationsOfProtection(t *testing.T) {
	read := func(hpa, target string) Declared {
		return ReadAnnotations([]Annotated{annotated("h", strings.Fields(hpa)...), annotated("web", strings.Fields(target)...)})
	}
	d := read("protect=True manual-pause={} freeze={}", "protect=true warm-up=90s")
	if settings := d.Settings.Resolve(Builtin); d.Problem != nil || !*d.Protect || settings.WarmUp != 90*time.Second {
		t.Errorf("got %+v", d)
	}
	if off, silent := read("", "protect=false").Protect, read("", "").Protect; *off || silent != nil {
		t.Errorf("false reads as %v, and none as %v", *off, silent)
	}
	for target, want := range map[string]string{
		"protect=false": "contradicts", "protcet=true": "did you mean handover.dev/protect?", "warmup=1m": "did you mean handover.dev/warm-up?",
		"warm-up=soon": "warm-up", "pause=true": "freeze",
	} {
		if p := read("protect=true", target).Problem; p == nil || !strings.Contains(p.Message, want) {
			t.Errorf("%s: %+v, want %q", target, p, want)
		}
	}
	if d := read("", "protect=yes"); d.Problem == nil || d.Protect != nil {
		t.Errorf("yes reads as %+v", d)
	}
}
