//go:build e2e

package rivals

import (
	"os"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/fsm/record"
)

// leftBy gives the HPA the annotations and the spec that release cc08033 wrote to such a one. No copy runs.
func leftBy(t *testing.T, fixture string, halfway bool) *story {
	t.Helper()
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.handover.Kill()
	s.handover.LoseStore()
	patch, err := os.ReadFile("testdata/released/" + fixture + ".json")
	s.Must(err)
	_, err = s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).Patch(s.Ctx, "web", types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "handover"})
	s.Must(err)
	if halfway {
		s.allowReady(1)
		s.web.Release(green, second)
		s.web.Scale(green, 2)
		s.awaitSlots(pods(3, 3), pods(1, 2))
		s.web.Scale(blue, 2)
		s.awaitHalfway()
	}
	s.mark = s.web.Mark()
	return s
}

func TestAHandoverOfTheLastReleaseIsFinished(t *testing.T) {
	t.Parallel()
	for _, fixture := range []string{"retargeted", "frozen", "capped"} {
		t.Run(fixture, func(t *testing.T) {
			s := leftBy(t, fixture, true)
			s.handover.Start()
			s.finish(record.Completed, scenario.Expect{On: green, Floor: 3, Ceiling: 4})
		})
	}
}

func TestWhatTheLastReleaseHeldIsGivenBack(t *testing.T) {
	t.Parallel()
	for fixture, halfway := range map[string]bool{"retargeted": true, "frozen": true, "capped": true, "by-hand": false} {
		t.Run(fixture, func(t *testing.T) {
			s := leftBy(t, fixture, halfway)
			mustExit(t, s.CLI("restore"), 0, "restored")
			s.Must(checks.AutoscalingComesBack(s.web.Since(s.mark), s.web.HPAs...))
		})
	}
}
