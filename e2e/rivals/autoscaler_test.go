//go:build e2e

package rivals

import (
	"slices"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

func TestASyncThatOutlivesThePauseRaisesN(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, layout scenario.Layout) {
		// With a higher minimum green waits for its own pause, and older HPA controllers have one worker.
		s := start(t, scenario.PairOptions{Layout: layout, GreenMinimum: 1}, scenario.RunOptions{Config: noWarmUp})
		sync := s.Metrics.Hold(s.Namespace)
		defer sync.Release()
		s.Within(sync.Await)

		s.web.Release(green, second)
		s.web.AwaitCounts(3, 1)
		if w := s.handover.AwaitSeen(s.web); w.Phase != machine.Pausing || !s.paused(0) {
			t.Fatalf("with a sync under way, the handover is %s, and the HPA paused: %t", w.Phase, s.paused(0))
		}

		s.Metrics.SetLoad(s.Namespace, labels.Set{"slot": "blue"}, 390)
		sync.Release()
		h := s.finish(record.Completed, scenario.Expect{On: green, Floor: 3, Ceiling: 7, Releases: []string{second}})
		if n := most(h, blue); n != 5 {
			t.Errorf("the late write took blue to %d, not 5", n)
		}
		s.web.AwaitCounts(0, 5)
	})
}

func TestAnEditToAPausedHPAIsKept(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]struct {
		patch    string
		replicas int32
	}{
		"a higher maximum":  {`{"spec":{"maxReplicas":20}}`, 3},
		"a maximum below N": {`{"spec":{"maxReplicas":2}}`, 2},
		"a minimum above N": {`{"spec":{"minReplicas":4}}`, 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
			s.halfway()
			// The next sync is held back, so that the controller never sees the edited minimum.
			sync := s.Metrics.Hold(s.Namespace)
			defer sync.Release()
			s.Within(sync.Await)
			s.web.PatchHPA(0, edit.patch)
			s.Await("the minimum of a freeze", func() bool { return *s.web.HPA(0).Spec.MinReplicas == 1 })
			sync.Release()
			n := int(edit.replicas)
			s.finish(record.Completed, scenario.Expect{On: green, Floor: min(3, n), Ceiling: max(3, n) + 1, Releases: []string{second}})
			s.web.AwaitCounts(0, edit.replicas)
		})
	}
}

func TestAMinimumThatAFrozenHPAHasEnforcedRaisesN(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.halfway()
	s.handover.Kill()
	s.web.PatchHPA(0, `{"spec":{"minReplicas":4}}`)
	s.awaitSlots(pods(4, 4), pods(1, 2))
	s.handover.Start()
	if w := s.handover.AwaitPhase(s.web, machine.Transferring); w.Handover.N != 4 {
		t.Errorf("it goes on with %d replicas", w.Handover.N)
	}
	// The sixth pod is the HPA's doing.
	s.finish(record.Completed, scenario.Expect{On: green, Floor: 3, Ceiling: 6, Releases: []string{second}})
	s.web.AwaitCounts(0, 4)
}

func TestAMinimumWrittenOverOurFloorIsKept(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.settling()
	s.web.PatchHPA(0, `{"spec":{"minReplicas":1}}`)
	s.Await("the floor to be back", func() bool { return *s.web.HPA(0).Spec.MinReplicas == 3 })
	s.endSettling()
	s.finish(record.Completed, threeOn(green))
}

func TestAnHPAThatIsReplacedIsPausedInItsTurn(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, layout scenario.Layout) {
		s := start(t, scenario.PairOptions{Layout: layout}, scenario.RunOptions{})
		s.halfway()
		name := s.web.HPAs[0].Name
		s.deleteHPA()
		s.web.AddHPA(name, blue)
		s.Await("the new HPA to be paused", func() bool { return s.paused(len(s.web.HPAs) - 1) })
		s.finish(record.Completed, threeOn(green))
		s.web.AwaitCounts(0, 3)
	})
}

func TestAHandoverOutlivesItsHPA(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.halfway()
	s.deleteHPA()
	s.Await("the record to move to green", func() bool { return s.web.Deployment(green).Annotations[keys.Undo] != "" })
	// From here on, a write to the HPA would break Opt-in.
	s.mark = s.web.Mark()
	s.finish(record.Completed, scenario.Expect{On: green, Floor: 3, Ceiling: 4})
	s.web.AwaitCounts(0, 3)
	if hpas := s.web.Now().Autoscalers; hpas != "" {
		t.Errorf("the deleted HPA is back: %s", hpas)
	}
}

func TestTwoHPAsOnOneSlotAreNamedAndNotTouched(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.web.AddHPA("spare", blue)
	s.Await("both HPAs to be seen", func() bool { return len(s.handover.AwaitSeen(s.web).Autoscalers) == 2 })

	s.web.Release(green, second)
	stall := s.handover.AwaitStall(s.web, machine.DuplicateAutoscalers)
	mustContain(t, stall.Message, "web", "spare", "blue")
	mustContain(t, s.handover.Paste(stall.Next), "web", "spare")
	s.web.Untouched(s.mark)

	s.deleteHPA()
	s.finish(record.Completed, threeOn(green))
}

func TestAWorkloadScaledToZeroOnPurposeStaysThere(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.web.Scale(blue, 0)
	s.web.AwaitCounts(0, 0)
	s.Await("the HPA to stand down", func() bool {
		return slices.ContainsFunc(s.web.HPA(0).Status.Conditions, func(c autoscalingv2.HorizontalPodAutoscalerCondition) bool {
			return c.Reason == "ScalingDisabled"
		})
	})
	s.web.Annotate(blue, "example.com/why", "maintenance")
	if w := s.handover.AwaitSeen(s.web); w.Phase != machine.Steady {
		t.Errorf("the workload is %s", w.Phase)
	}
	s.web.Untouched(s.mark)
}

func TestAnHPAWhoseStatusKeepsChangingIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	// Each is within the HPA's tolerance for three pods.
	for _, milliCPU := range []int64{225, 231, 237, 243} {
		s.Metrics.SetLoad(s.Namespace, nil, milliCPU)
		s.Await("the HPA to report the new load", func() bool {
			current := s.web.HPA(0).Status.CurrentMetrics
			return len(current) == 1 && current[0].Resource != nil && current[0].Resource.Current.AverageValue.MilliValue() == milliCPU/3
		})
	}
	s.handover.StaysQuiet(s.web)
	s.web.Untouched(s.mark)
	if findings := s.handover.Status().Findings; len(findings) > 0 {
		t.Errorf("findings: %+v", findings)
	}
}
