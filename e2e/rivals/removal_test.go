//go:build e2e

package rivals

import (
	"net/http"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// restoredOnBlue is the end of a restore from halfway. Blue is refilled to three while green
// keeps its two, since nobody may be left to watch it shrink.
var restoredOnBlue = scenario.Expect{On: blue, Floor: 3, Ceiling: 5, Releases: []string{second}}

func TestTheNewSlotIsDeletedAndMadeAnew(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, layout scenario.Layout) {
		s := start(t, scenario.PairOptions{Layout: layout}, scenario.RunOptions{})
		s.halfway()
		gone := s.web.Deployment(green)
		s.web.Delete(green)
		mustContain(t, s.handover.AwaitStall(s.web, machine.SlotMissing).Message, "green")
		s.awaitSlots(pods(3, 3), pods(0, 0))
		s.awaitAutoscaling(blue)

		// The deletion itself took an available pod.
		s.mark = s.web.Mark()
		gone.Spec.Replicas = new(int32(0))
		_, err := s.Plane.Client.AppsV1().Deployments(s.Namespace).Create(s.Ctx,
			&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: gone.Name, Labels: gone.Labels}, Spec: gone.Spec}, metav1.CreateOptions{})
		s.Must(err)
		s.finish(record.Completed, threeOn(green))
		s.web.AwaitCounts(0, 3)
	})
}

func TestTheOldSlotIsDeleted(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.halfway()
	s.web.Delete(blue)
	s.awaitSlots(pods(0, 0), pods(1, 3))

	s.mark = s.web.Mark()
	s.finish(record.Completed, scenario.Expect{On: green, Floor: 1, Ceiling: 3})
	s.awaitSlots(pods(0, 0), pods(3, 3))
}

func (s *story) unlabel(slots ...scenario.Slot) {
	s.Helper()
	for _, slot := range slots {
		s.web.Patch(slot, `{"metadata":{"labels":{"handover.dev/workload":null}}}`)
	}
}

func TestAWorkloadThatNothingNamesAnyLongerIsRestoredAndLetGo(t *testing.T) {
	t.Parallel()
	for name, removal := range map[string]struct {
		config string
		remove func(*story)
	}{
		"label": {"", func(s *story) { s.unlabel(blue, green) }},
		"label and store": {"", func(s *story) {
			s.handover.Kill()
			s.unlabel(blue, green)
			s.handover.LoseStore()
			s.handover.Start()
		}},
		"rule": {webRule, func(s *story) {
			s.handover.Config = ""
			s.handover.Restart()
		}},
		"rule and store": {webRule, func(s *story) {
			s.handover.Config = ""
			s.handover.LoseStore()
			s.handover.Restart()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachLayout(t, func(t *testing.T, layout scenario.Layout) {
				pair := scenario.PairOptions{Layout: layout}
				if removal.config != "" {
					pair.Labels = labels.Set{}
				}
				s := start(t, pair, scenario.RunOptions{Config: removal.config})
				s.halfway()
				removal.remove(s)
				s.awaitNoRecord()
				s.awaitSlots(pods(3, 3), pods(1, 2))
				s.awaitLetGo()
				s.web.HoldsUnwatched(s.mark, restoredOnBlue)

				letGo := s.web.Mark()
				s.Node.SetNeverReady(s.Namespace, nil)
				s.web.AwaitCounts(3, 2)
				s.web.Untouched(letGo)
			}, scenario.NoHPA)
		})
	}
}

func TestOneLabelRemovedWhileSettlingTakesTheFloorAway(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.settling()
	s.unlabel(blue)
	s.awaitNoRecord()
	s.web.HoldsUnwatched(s.mark, threeOn(green))
}

func TestADeletedNamespaceLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.halfway()
	s.handover.AwaitMetric(1, "handover_workload_phase", `phase="Transferring"`)

	s.Must(s.Plane.Client.CoreV1().Namespaces().Delete(s.Ctx, s.Namespace, metav1.DeleteOptions{}))
	s.awaitLetGo()
	s.handover.AwaitNoMetric("handover_workload_phase")
	s.handover.AwaitNoMetric("handover_workload_pause_start_timestamp_seconds")
	if code, body := s.handover.Get("/readyz"); code != http.StatusOK {
		t.Errorf("/readyz: %d %s", code, body)
	}
	h := s.web.Since(s.mark)
	s.Must(checks.OptIn(h, "horizontalpodautoscalers/web"))
	s.Must(checks.NoRestarts(h, second))
}
