package docs

import (
	"regexp"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
)

// chartDefaults has the top two levels of values.yaml by their paths. A map or a list has the empty string.
func chartDefaults(t *testing.T) (defaults map[string]string, children map[string][]string) {
	t.Helper()
	var values map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(read(t, "../deploy/helm/handover/values.yaml")), &values); err != nil {
		t.Fatal(err)
	}
	defaults, children = map[string]string{}, map[string][]string{}
	for name, node := range values {
		defaults[name], children[name] = node.Value, nil
		if node.Kind != yaml.MappingNode {
			continue
		}
		for pair := range slices.Chunk(node.Content, 2) {
			path := name + "." + pair[0].Value
			defaults[path], children[name] = pair[1].Value, append(children[name], path)
		}
	}
	return defaults, children
}

func TestChartValues(t *testing.T) {
	defaults, children := chartDefaults(t)
	var documented, values []string
	for page, prefix := range map[string]string{"reference.md": "", "monitor.md": "prometheusRule."} {
		for _, r := range rows(t, page, "Value") {
			// The tables of metrics have a column of that name too.
			if _, ofTheChart := r["Default"]; !ofTheChart {
				continue
			}
			names, stated := r.code("Value"), r.code("Default")
			for _, name := range names {
				documented = append(documented, prefix+name)
				if len(stated) == 1 && r["Default"] == "`"+stated[0]+"`" && stated[0] != defaults[prefix+name] {
					t.Errorf("%s says that %s is %s by default, but it is %q", page, name, stated[0], defaults[prefix+name])
				}
			}
		}
	}
	// A value is described as a whole, or key by key.
	for name, paths := range children {
		if paths == nil || slices.Contains(documented, name) {
			paths = []string{name}
		}
		values = append(values, paths...)
	}
	mustAgree(t, "the chart's values in reference.md and monitor.md", documented, values)
}

func TestAlerts(t *testing.T) {
	var documented []string
	for _, r := range rows(t, "monitor.md", "Alert") {
		documented = append(documented, matches(regexp.MustCompile(`\[(\w+)\]`), r["Alert"])...)
	}
	mustAgree(t, "monitor.md", documented, matches(regexp.MustCompile(`- alert: (\w+)`), read(t, "../deploy/prometheus/rules.yaml")))
}
