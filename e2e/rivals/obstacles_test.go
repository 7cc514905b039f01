//go:build e2e

package rivals

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestTwoHPAsOnTheSamePodsAreRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{Layout: scenario.HPAPerSlot, SharedSelector: true}, scenario.RunOptions{})
	s.web.Release(green, second)
	stall := s.handover.AwaitStall(s.web, machine.OverlappingSelectors)
	mustContain(t, stall.Message+stall.Next, "AmbiguousSelector")
	s.web.Untouched(s.mark)

	s.handover.Paste(stall.Next)
	s.web.HPAs = s.web.HPAs[:1]
	s.finish(record.Completed, threeOn(green))
	s.web.LoadFor(5)
	s.web.AwaitCounts(0, 5)
}

func TestAReleaseEscapesARollingUpdateThatIsStuck(t *testing.T) {
	t.Parallel()
	for unavailable, good := range map[string]int{"0": 6, `"25%"`: 5} {
		t.Run(fmt.Sprint(good, " good pods"), func(t *testing.T) {
			t.Parallel()
			s := start(t, scenario.PairOptions{Replicas: 6}, scenario.RunOptions{})
			s.web.Patch(blue, `{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":`+unavailable+`}}}}`)
			s.web.Release(blue, "shop:broken")
			s.awaitSlots(checks.Count{Replicas: 6, Available: good, Pods: 8}, pods(0, 0))
			s.handover.AwaitSeen(s.web)

			s.mark = s.web.Mark()
			s.web.Release(green, second)
			s.handover.AwaitEnd(s.web, s.mark, green)
			// The update's own two pods, the surge, and those that the old slot may lose at one step.
			s.finish(record.Completed, scenario.Expect{On: green, Floor: good, Ceiling: 8 + 2 + 6 - good, Releases: []string{second}})
			s.web.AwaitCounts(0, 6)
		})
	}
}

func TestADeletedHPAIsNamedAndNobodyIsBlamed(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.halfway()
	s.deleteHPA()
	s.AwaitEvent("AutoscalerGone", "HPA web is gone")
	s.finish(record.Completed, threeOn(green))
	if blamed := s.notes("WriteUndone"); len(blamed) > 0 {
		t.Errorf("the log says %q", blamed)
	}
}

func TestAPolicyThatRefusesThePauseIsQuoted(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	const message = "an HPA must be able to scale"
	policy := s.Refuse(kube.HPAResource, message, func(object string) bool { return strings.Contains(object, `"selectPolicy":"Disabled"`) })
	s.web.Release(green, second)
	stall := s.handover.AwaitStall(s.web, machine.WriteFailed)
	mustContain(t, stall.Message, message)
	s.awaitAutoscaling(blue)

	policy.Stop()
	s.handover.Paste(stall.Next)
	s.finish(record.Completed, threeOn(green))
}

func TestAPolicyThatRefusesTheFloorLeavesNoHPAPaused(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	const message = "the minimum is too near the maximum"
	s.Refuse(kube.HPAResource, message, func(object string) bool { return strings.Contains(object, `"minReplicas":3`) })
	s.web.Annotate(blue, "handover.dev/settle", "1h")
	s.web.Release(green, second)
	s.handover.AwaitPhase(s.web, machine.Resuming)
	mustContain(t, s.handover.AwaitStall(s.web, machine.WriteFailed).Message, message)
	s.awaitAutoscaling(green)
}

// The HPA controller of this plane does not know the condition, and so keeps it as it is.
func TestAReleaseAtZeroLetsTheNewSlotWake(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{Layout: scenario.HPAPerSlot}, scenario.RunOptions{})
	s.web.Scale(blue, 0)
	s.web.AwaitCounts(0, 0)
	_, err := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).Patch(s.Ctx, "blue", types.StrategicMergePatchType,
		[]byte(`{"status":{"conditions":[{"type":"ScaledToZero","status":"True"}]}}`), metav1.PatchOptions{}, "status")
	s.Must(err)
	wakes := func(hpa int) bool {
		return slices.ContainsFunc(s.web.HPA(hpa).Status.Conditions, func(c autoscalingv2.HorizontalPodAutoscalerCondition) bool {
			return c.Type == autoscalingv2.ScaledToZero && c.Status == "True"
		})
	}
	s.handover.AwaitSeen(s.web)

	s.web.Release(green, second)
	s.Await("green's HPA alone to wake its slot", func() bool { return wakes(1) && !wakes(0) })
	s.loseStore()
	if w := s.handover.AwaitSeen(s.web); w.Active != "green" || !wakes(1) || wakes(0) {
		t.Errorf("with a lost store, %q is active", w.Active)
	}
	s.web.AwaitCounts(0, 0)
}

// A retry comes after the deadline, and each later one after twice as long as the last.
func TestRetriesBackOffUnderTheShortestDeadline(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{Annotations: map[string]string{"handover.dev/progress-deadline": "1s"}}, scenario.RunOptions{})
	s.web.LoadFor(3)
	s.Node.SetDelays(s.Namespace, 0, 0)
	hold := s.Metrics.Hold(s.Namespace)
	defer hold.Release()
	s.Within(hold.Await)
	s.web.Release(green, second)
	mustContain(t, s.handover.AwaitStall(s.web, machine.PauseUnconfirmed).Next, "raise handover.dev/progress-deadline")
	var tries []time.Time
	s.Await("three retries", func() bool {
		tries = nil
		for _, line := range s.handover.Log() {
			if strings.Contains(line.Text, `"cause":"trying again"`) {
				tries = append(tries, line.Time)
			}
		}
		return len(tries) >= 3
	})
	if gap := tries[2].Sub(tries[1]); gap < 4*time.Second {
		t.Errorf("the third retry came %s after the second", gap)
	}
	s.setDeadline("10m")
	hold.Release()
	s.handover.Do("continue", "web")
	s.finish(record.Completed, threeOn(green))
}

func TestAnHPAThatIsNotActiveAfterItsResumeIsReported(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{Config: "guards: {patience: 1s}"})
	s.web.Annotate(blue, "handover.dev/warm-up", "0s")
	s.web.LoadFor(3)
	s.AwaitSyncs(2)
	s.web.Patch(green, `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"shop:2"}]}}}}`)
	s.handover.AwaitEnd(s.web, s.mark, green)
	s.Await("the finding to name the new slot and its missing request", func() bool {
		return slices.ContainsFunc(s.handover.Status().Findings, func(f status.Finding) bool {
			return f.Finding == "AutoscalerBlind" && strings.Contains(f.Message, "Deployment green") && strings.Contains(f.Message, "missing request for cpu")
		})
	})
}

func TestAnHPAWhoseTargetHasNoGroupIsReportedAndHoldsNothingUp(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{Config: "guards: {patience: 1s}"})
	_, err := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).
		Patch(s.Ctx, "web", types.MergePatchType, []byte(`{"spec":{"scaleTargetRef":{"apiVersion":"v1"}}}`), metav1.PatchOptions{})
	if err != nil {
		// From 1.34 there are only those that were stored before. HANDOVER_KUBERNETES runs the rest.
		mustContain(t, err.Error(), "apiVersion must specify API group")
		return
	}
	s.Await("the finding", func() bool {
		return slices.ContainsFunc(s.handover.Status().Findings, func(f status.Finding) bool { return strings.Contains(f.Message, "names no group") })
	})
	s.web.Release(green, second)
	s.handover.AwaitEnd(s.web, s.mark, green)

	s.web.PatchHPA(0, `{"spec":{"scaleTargetRef":{"apiVersion":"apps/v1"}}}`)
	s.web.AwaitHPAOn(green)
}
