//go:build e2e

package guards

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/guards/scan"
)

func (s *story) check(user plane.User, code int, args ...string) scenario.Result {
	s.Helper()
	result := s.Exec([]string{"KUBECONFIG=" + s.Kubeconfig(user, "")}, append([]string{"check", "-n", s.Namespace}, args...)...)
	scenario.MustExit(s, result, code)
	return result
}

func TestCheckNeedsOnlyToList(t *testing.T) {
	s := begin(t, knativeServings)
	s.User = plane.Unprivileged(s.Namespace)
	s.says(s.check(s.User, 2).Stderr, "no permission")

	s.grant("list", deployments, hpas)
	s.autoscaled("healthy", 1, 1, 3)
	s.says(s.check(s.User, 0).Stdout, "No findings in 1 HPA.", "KnativeServing.operator.knative.dev was not checked: no permission", "Services were not read", "--observe")

	s.autoscaled("web", 0, 2, 3)
	s.setRepair(hpas, "web", true)
	s.knative("old", "webhook", false)
	s.grant("list", knativeServings)
	var report scan.Report
	s.Must(json.Unmarshal([]byte(s.check(s.User, 1, "-o", "json").Stdout), &report))
	if f := report.Findings; len(f) != 2 || f[0].Finding.Finding != "ReplicasOverride" || f[1].Finding.Finding != "StuckAtZero" {
		t.Errorf("findings: %+v", f)
	}
	s.says(s.check(s.User, 2, "--observe", "1s").Stderr, "watch")
	if writes := s.AllWrites(); len(writes) > 0 {
		t.Errorf("check wrote: %v", writes)
	}
}

func TestCheckOfAnExportAgrees(t *testing.T) {
	s := begin(t)
	s.autoscaled("healthy", 1, 1, 3)
	s.autoscaled("web", 0, 2, 3)
	folder := t.TempDir()
	for _, k := range []kind{deployments, hpas} {
		list, err := s.api(k).List(s.Ctx, metav1.ListOptions{})
		s.Must(err)
		text, err := list.MarshalJSON()
		s.Must(err)
		s.Must(os.WriteFile(filepath.Join(folder, k.plural+".json"), text, 0o600))
	}
	result := s.Exec(nil, "check", "-f", folder)
	s.says(result.Stdout, "deployments.json:1: StuckAtZero: Deployment "+s.Namespace+"/web")
	s.says(result.Stderr, ": 1 finding\n")

	s.Must(os.WriteFile(filepath.Join(folder, "bad.yaml"), []byte("a: [\n"), 0o600))
	withBad := s.Exec(nil, "check", "-f", folder)
	s.says(withBad.Stderr, "bad.yaml:1: not valid YAML")
	if result.Code != 1 || withBad.Code != 2 || withBad.Stdout != result.Stdout {
		t.Errorf("without a bad file %+v, with one %+v", result, withBad)
	}
}

func TestCheckSkipsAChart(t *testing.T) {
	s := begin(t)
	const chart = "../../deploy/helm/handover"
	const skipped = "skipped the Helm chart " + chart + "; check it with `helm template " + chart + " | handover check -f -`\n"
	// With nothing else to read, nothing was checked, and that must not pass for clean.
	for _, folder := range []string{chart, filepath.Dir(chart)} {
		if got, want := s.Exec(nil, "check", "-f", folder), (scenario.Result{Stderr: "handover: " + skipped, Code: 2}); got != want {
			t.Errorf("%s: got %+v, want %+v", folder, got, want)
		}
	}
	got := s.Exec(nil, "check", "-f", chart, "-f", "../../deploy/kustomize/base")
	if want := (scenario.Result{Stdout: "Note: " + skipped + "\nNo findings in 0 HPAs.\n"}); got != want {
		t.Errorf("beside manifests: got %+v, want %+v", got, want)
	}
}

func TestCheckObserves(t *testing.T) {
	s := begin(t)
	s.User = plane.Unprivileged(s.Namespace)
	s.grant("list watch", deployments, hpas)
	s.javaOperator("churning", "1000")
	s.autoscaled("web", 1, 2, 5)
	s.fight("web", 0)
	s.check(s.User, 0)

	// How many turns fit into the time depends on how busy the machine is.
	s.Await("check to see both", func() bool {
		var report scan.Report
		result := s.Exec([]string{"KUBECONFIG=" + s.Kubeconfig(s.User, "")}, "check", "-n", s.Namespace, "--observe", "12s", "-o", "json")
		s.Must(json.Unmarshal([]byte(result.Stdout), &report))
		f := report.Findings
		return result.Code == 1 && len(f) == 2 && f[0].Finding.Finding == "AutoscalerChurn" && f[1].Finding.Finding == "ReplicaFight"
	})
}
