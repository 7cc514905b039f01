//go:build e2e

package guards

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/guards/scan"
)

// The other findings' commands are pasted in those findings' own tests.
func TestTheCommandsOfFindingsCureThem(t *testing.T) {
	s := begin(t)
	s.run(impatient)
	folder := s.TempDir()
	manifest, editor := filepath.Join(folder, "web.yaml"), filepath.Join(folder, "editor")
	s.Must(os.WriteFile(manifest, []byte("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n"+pods("web", 2)+
		"\n---\napiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\n"+scales(deployments, "web", 2, 3)), 0o600))
	s.Must(os.WriteFile(editor, []byte(`grep -v ' replicas:' "$1" > "$1.new" && mv "$1.new" "$1"`), 0o600))
	s.handover.Paste("kubectl apply -n " + s.Namespace + " -f " + manifest)
	s.handover.Paste(s.cureIn(manifest, "ReplicasOverride"), "KUBE_EDITOR=sh "+editor)
	if applied := s.get(deployments, "web").GetAnnotations()[corev1.LastAppliedConfigAnnotation]; strings.Contains(applied, "replicas") {
		t.Errorf("kubectl still remembers the count: %s", applied)
	}

	// The API server now refuses a target with no group, so only the file can have one.
	s.add(hpas, "lost", strings.Replace(scales(deployments, "lost", 1, 3), "apps/v1", "apps/v1beta2", 1))
	s.Must(os.WriteFile(manifest, []byte("apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: lost}\n"+
		strings.Replace(scales(deployments, "lost", 1, 3), "apps/v1", "v1", 1)), 0o600))
	s.handover.Paste(s.cureIn(manifest, "AutoscalerBlind"))
	if got := scenario.Field(s.get(hpas, "lost"), "spec", "scaleTargetRef", "apiVersion"); got != "apps/v1" {
		t.Errorf("the target's apiVersion is %s", got)
	}
}

func (s *story) cureIn(manifest, finding string) string {
	s.Helper()
	var report scan.Report
	s.Must(json.Unmarshal([]byte(s.CLI("check", "-f", manifest, "-o", "json").Stdout), &report))
	at := slices.IndexFunc(report.Findings, func(f scan.Finding) bool { return f.Finding.Finding == finding })
	if at < 0 {
		s.Fatalf("no %s in %+v", finding, report)
	}
	return report.Findings[at].Cure
}
