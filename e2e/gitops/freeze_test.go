//go:build e2e

package gitops

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

func TestAFreezeStaysHealthyAndOutlastsKills(t *testing.T) {
	t.Parallel()
	scenario.EachLayout(t, func(t *testing.T, layout scenario.Layout) {
		s := withPair(t, layout, map[string]string{warmUp: "1h", settle: "1s"})
		// The first has no behavior to go back to, and green's own has one.
		s.web.PatchHPA(0, `{"spec":{"behavior":null}}`)
		s.web.Release(green, second)
		s.handover.AwaitPhase(s.web, machine.Transferring)
		s.mustBeFrozen()
		s.handover.Restart()

		// The warm-up stops it with blue empty, below the minimum that its user wrote.
		s.letPodsGo()
		s.web.AwaitAllOn(green, 3)
		s.handover.LoseStore()
		s.handover.Restart()
		s.handover.AwaitPhase(s.web, machine.Transferring)
		s.mustBeFrozen()

		s.web.Annotate(blue, warmUp, "0s")
		s.endsOnGreen()
		s.stayedHealthy(s.startFlux())
	})
}

func TestTheOldSlotShrinksOnlyOnceTheFreezeIsProven(t *testing.T) {
	t.Parallel()
	s := withPair(t, scenario.LoneHPA, map[string]string{settle: "1h"})
	hold := s.Metrics.Hold(s.Namespace)
	defer hold.Release()
	s.Within(hold.Await)
	s.letPodsGo()
	s.web.Release(green, second)
	s.Await("green's first pod", func() bool { return s.web.Now().Slots[green].Available == 1 })
	s.mustBeFrozen()

	// The sync that began before the freeze is as slow as one can be in a cluster that still works.
	slow := time.Now().Add(12 * time.Second)
	s.Await("the sync to be slow", func() bool {
		if w := s.handover.AwaitSeen(s.web); w.Phase != machine.Pausing || w.Slots[blue].Desired != 3 {
			t.Fatalf("with a sync under way, the handover is %s, and blue has %d replicas", w.Phase, w.Slots[blue].Desired)
		}
		return time.Now().After(slow)
	})
	hold.Release()
	s.handover.AwaitPhase(s.web, machine.Settling)
	s.web.Annotate(blue, settle, "0s")
	s.endsOnGreen()
	s.stayedHealthy(s.startFlux())
}

func TestAPolicyThatWantsTheTargetToExistPassesAHandover(t *testing.T) {
	t.Parallel()
	s := withPair(t, scenario.LoneHPA, nil)
	const refusal = "the target does not exist"
	policy := s.Refuse(kube.HPAResource, refusal, func(object string) bool {
		var hpa autoscalingv2.HorizontalPodAutoscaler
		return json.Unmarshal([]byte(object), &hpa) != nil || !slices.Contains(s.web.Slots[:], hpa.Spec.ScaleTargetRef.Name)
	})
	defer policy.Stop()
	s.web.Release(green, second)
	s.endsOnGreen()
}
