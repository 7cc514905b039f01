//go:build e2e

package features

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/record"
)

var pointer = regexp.MustCompile("`(/[^`]+)`")

// documentedFields returns the pointers in the table rows of docs/gitops.md that have a cell.
func (s *site) documentedFields(cell string) (pointers []string) {
	s.Helper()
	page, err := os.ReadFile("../../docs/gitops.md")
	s.Must(err)
	for line := range strings.Lines(string(page)) {
		if strings.Contains(line, "| "+cell+" |") {
			for _, match := range pointer.FindAllStringSubmatch(line, -1) {
				pointers = append(pointers, match[1])
			}
		}
	}
	return pointers
}

// releaseUnderSelfHeal has a GitOps tool keep the object web as it is, but for its documented
// fields. The test fails if the tool finds any drift.
func (s *site) releaseUnderSelfHeal(resource schema.GroupVersionResource, cell string) {
	s.Helper()
	live := s.Object(resource, "web")
	manifest := &unstructured.Unstructured{}
	manifest.SetGroupVersionKind(live.GroupVersionKind())
	manifest.SetName(live.GetName())
	manifest.SetAnnotations(live.GetAnnotations())
	manifest.Object["spec"] = live.Object["spec"]

	applier, err := actors.StartApplier(s.Ctx, s.Plane, s.Namespace, actors.SyncPolicy{
		FieldManager: "gitops", Style: actors.AppliesAllWithLiveValues,
		Ignore: []actors.IgnoreRule{{Kind: live.GroupVersionKind().GroupKind(), Pointers: s.documentedFields(cell)}},
	}, resource)
	s.Must(err)
	s.Cleanup(func() {
		applier.Stop()
		if heals := applier.Heals(); len(heals) > 0 {
			s.Errorf("drift was corrected %d times, first in %s", len(heals), heals[0])
		}
	})
	s.Must(applier.Commit(s.Ctx, manifest))
	s.web.Release(green, newImage)
}

func TestTheDocumentedRulesCoverScaleUpOnly(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.PairOptions{})
	s.web.LoadFor(6)
	s.run(shortSettle)
	s.holdHalfway()
	s.releaseUnderSelfHeal(kube.HPAResource, "HPA")
	s.awaitHalfway()
	s.handover.AwaitMetric(1, "handover_workload_autoscaler", `mode="scale-up-only"`)
	s.letGo()
	s.ends(green, record.Completed, 6, 8)
}

func TestTheDocumentedRulesCoverKeda(t *testing.T) {
	t.Parallel()
	s := withLoneScaledObject(t, actors.KedaPaused+`: "false"`)
	s.releaseUnderSelfHeal(actors.ScaledObjectResource, "ScaledObject")
	s.ends(green, record.Completed, 6, 8)
	s.asWritten(green, "[green]")
}

func TestTheDocumentedRulesCoverAServiceSwitch(t *testing.T) {
	t.Parallel()
	s := withService(t, "serviceDelay: 0s")
	s.releaseUnderSelfHeal(scenario.ServiceResource, "Service")
	s.endsServing(green, record.Completed)
}
