//go:build e2e

// Package monitoring tests the chart's alerts and dashboards, with a real Prometheus that scrapes real copies.
package monitoring

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/e2e/internal/tools"
)

const (
	chart     = "../../deploy/helm/handover"
	plainFile = "../../deploy/prometheus/rules.yaml"
)

var update = flag.Bool("update", false, "Write the plain rule file")

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// render returns one template of the chart, as the release ops/handover.
func render(t testing.TB, template, values string) string {
	t.Helper()
	helm, err := tools.Path(t.Context(), tools.Helm)
	must(t, err)
	var problems strings.Builder
	cmd := exec.CommandContext(t.Context(), helm, "template", "handover", chart, "--namespace", "ops", "--show-only", "templates/"+template, "--values", "-")
	cmd.Stdin, cmd.Stderr = strings.NewReader(values), &problems
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("helm: %v: %s", err, &problems)
	}
	return string(out)
}

// ruleFile returns the PrometheusRule's spec, comments and all. Values are the other entries of prometheusRule.
func ruleFile(t testing.TB, values string) string {
	t.Helper()
	_, spec, _ := strings.Cut(render(t, "prometheusrule.yaml", "prometheusRule: {enabled: true, "+values+"}"), "\nspec:\n")
	return regexp.MustCompile(`(?m)^  `).ReplaceAllString(strings.TrimRight(spec, "\n"), "") + "\n"
}

// job is what the chart's ServiceMonitor calls its targets.
func job(t testing.TB) string {
	t.Helper()
	var monitor struct {
		Spec struct {
			Endpoints []struct {
				Relabelings []struct{ TargetLabel, Replacement string }
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(render(t, "servicemonitor.yaml", "serviceMonitor: {enabled: true}")), &monitor))
	for _, r := range monitor.Spec.Endpoints[0].Relabelings {
		if r.TargetLabel == "job" {
			return r.Replacement
		}
	}
	t.Fatal("the ServiceMonitor sets no job")
	return ""
}

type rule struct {
	Alert, Expr         string
	Labels, Annotations map[string]string
}

func alertRules(t testing.TB, file string) []rule {
	t.Helper()
	var parsed struct{ Groups []struct{ Rules []rule } }
	must(t, yaml.Unmarshal([]byte(file), &parsed))
	return slices.DeleteFunc(parsed.Groups[0].Rules, func(r rule) bool { return r.Alert == "" })
}

// anyJob is the selector of the plain rule file.
const anyJob = `selector: 'job!=""'`

func TestThePlainRuleFileFollowsTheChart(t *testing.T) {
	t.Parallel()
	want := "# Generated from the Helm chart by `make monitoring`. docs/monitor.md says how to load it.\n" + ruleFile(t, anyJob)
	if *update {
		must(t, os.WriteFile(plainFile, []byte(want), 0o644))
	}
	if read(t, plainFile) != want {
		t.Error("deploy/prometheus/rules.yaml is out of date: run `make monitoring`")
	}
}

func TestEachAlertHasARunbookAndCanBeDisabled(t *testing.T) {
	t.Parallel()
	var alerts, sections []string
	for _, r := range alertRules(t, ruleFile(t, "alertLabels: {team: db}")) {
		alerts = append(alerts, r.Alert)
		if url := r.Annotations["runbook_url"]; !strings.HasSuffix(url, "/docs/runbooks.md#"+strings.ToLower(r.Alert)) {
			t.Errorf("%s links to %q", r.Alert, url)
		}
		if r.Labels["severity"] == "" || r.Labels["team"] != "db" || r.Annotations["summary"] == "" || r.Annotations["description"] == "" {
			t.Errorf("%s has %v and %v", r.Alert, r.Labels, r.Annotations)
		}
	}
	for _, heading := range regexp.MustCompile(`(?m)^## (.*)$`).FindAllStringSubmatch(read(t, "../../docs/runbooks.md"), -1) {
		sections = append(sections, heading[1])
	}
	if len(alerts) == 0 || !slices.Equal(alerts, sections) {
		t.Errorf("the alerts are %v, and the runbooks %v", alerts, sections)
	}
	if left := alertRules(t, ruleFile(t, "disabled: ["+strings.Join(alerts, ", ")+"]")); len(left) > 0 {
		t.Errorf("with all disabled, %v are left", left)
	}
}

func TestAPhaseCanGoWithoutALimit(t *testing.T) {
	t.Parallel()
	file := ruleFile(t, "phaseSeconds: {Held: null, Waiting: 2592000}")
	if strings.Contains(file, `"Held"`) || !strings.Contains(file, "> 2592000\n") {
		t.Errorf("want no limit for Held and 2592000 for Waiting in:\n%s", file)
	}
}

// dashboards returns the JSON in the chart's ConfigMaps, by file name.
func dashboards(t testing.TB) map[string]string {
	t.Helper()
	files := map[string]string{}
	for document := range strings.SplitSeq(render(t, "dashboards.yaml", "dashboards: {enabled: true}"), "\n---\n") {
		var configMap corev1.ConfigMap
		must(t, yaml.UnmarshalStrict([]byte(document), &configMap))
		for name, text := range configMap.Data {
			if files[name] = text; configMap.Labels["grafana_dashboard"] != "1" || strings.TrimSpace(text) != strings.TrimSpace(read(t, filepath.Join(chart, "files/dashboards", name))) {
				t.Errorf("the ConfigMap %s lacks Grafana's label, or differs from %s", configMap.Name, name)
			}
		}
	}
	if len(files) != 3 {
		t.Fatalf("the chart has %d dashboards", len(files))
	}
	return files
}
