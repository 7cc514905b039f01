//go:build e2e

package gitops

import (
	"encoding/json"
	"slices"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
)

func TestAFreezeStaysHealthyAndOutlastsKills(t *testing.T) {
	t.Parallel()
	scenario.EachLayout(t, func(t *testing.T, layout scenario.Layout) {
		s := withPair(t, layout, map[string]string{pause: "freeze", warmUp: "1h", settle: "1s"})
		// The first has no behavior to go back to, and green's own has one.
		s.web.PatchHPA(0, `{"spec":{"behavior":null}}`)
		s.web.Release(green, second)
		s.handover.AwaitPhase(s.web, fsm.Transferring)
		s.mustBeFrozen()
		s.handover.Restart()

		// The warm-up stops it with blue empty, below the minimum that its user wrote.
		s.letPodsGo()
		s.web.AwaitAllOn(green, 3)
		s.handover.LoseStore()
		s.handover.Restart()
		s.handover.AwaitPhase(s.web, fsm.Transferring)
		s.mustBeFrozen()

		s.web.Annotate(blue, warmUp, "0s")
		s.endsOnGreen()
		s.stayedHealthy(s.startFlux())
	})
}

// withLateSync has a sync that began before the freeze write a count to blue, once the transfer is under way.
func withLateSync(t *testing.T, count int) *story {
	t.Helper()
	s := withPair(t, scenario.LoneHPA, map[string]string{pause: "freeze", settle: "1h"})
	hold := s.Metrics.Hold(s.Namespace)
	defer hold.Release()
	s.Within(hold.Await)
	s.web.Release(green, second)
	s.handover.AwaitPhase(s.web, fsm.Transferring)

	s.web.LoadFor(int32(count))
	hold.Release()
	s.Await("the late write", func() bool {
		return slices.ContainsFunc(s.web.Since(s.mark).Moments(), func(m checks.Moment) bool { return m.Slots[blue].Replicas == count })
	})
	return s
}

func TestWhatASyncThatOutlivesAFreezeTakesIsRefilled(t *testing.T) {
	t.Parallel()
	s := withLateSync(t, 2)
	s.Await("blue to have three pods again", func() bool {
		return s.web.Now().Slots[blue] == checks.Count{Replicas: 3, Available: 3, Pods: 3}
	})
	s.mustBeFrozen()
}

func TestASyncThatOutlivesAFreezeRaisesN(t *testing.T) {
	t.Parallel()
	s := withLateSync(t, 5)
	s.letPodsGo()
	s.handover.AwaitPhase(s.web, fsm.Settling)
	if floor := *s.web.HPA(0).Spec.MinReplicas; floor != 5 {
		t.Errorf("green has a floor of %d", floor)
	}
	s.web.Annotate(blue, settle, "0s")
	s.handover.AwaitEnd(s.web, s.mark, green)
	s.handover.Holds(s.web, s.mark, scenario.Expect{On: green, Floor: 3, Ceiling: 7, Releases: []string{second}})
}

func TestARetargetedHPAIsDegraded(t *testing.T) {
	t.Parallel()
	s := withPair(t, scenario.LoneHPA, nil)
	s.web.Release(green, second)
	s.handover.AwaitPhase(s.web, fsm.Transferring)
	if got := argoHealth(s.web.HPA(0)); got != degraded {
		t.Errorf("it is %s", got)
	}
}

func TestAPolicyThatWantsTheTargetToExistRefusesRetargetAndPassesFreeze(t *testing.T) {
	t.Parallel()
	s := withPair(t, scenario.LoneHPA, nil)
	const refusal = "the target does not exist"
	policy := s.Refuse(kube.HPAResource, refusal, func(object string) bool {
		var hpa autoscalingv2.HorizontalPodAutoscaler
		return json.Unmarshal([]byte(object), &hpa) != nil || !slices.Contains(s.web.Slots[:], hpa.Spec.ScaleTargetRef.Name)
	})
	defer policy.Stop()
	s.web.Release(green, second)
	stall := s.handover.AwaitStall(s.web, fsm.WriteFailed)
	scenario.MustContain(t, stall.Message, refusal)
	scenario.MustContain(t, stall.Next, pause+": freeze")

	s.web.Annotate(blue, pause, "freeze")
	s.handover.AwaitSeen(s.web)
	s.handover.Do("continue", "web")
	s.endsOnGreen()
}
