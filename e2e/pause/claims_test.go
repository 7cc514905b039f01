//go:build e2e

package pause

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// pairSite is a workload of three replicas whose second version does not get ready.
func pairSite(t *testing.T, options scenario.PairOptions) (site, *scenario.Coordinator) {
	t.Helper()
	s := site{Scenario: scenario.New(t)}
	options.Replicas = 3
	s.web = s.Pair(options)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	handover := s.Run(scenario.RunOptions{})
	handover.AwaitSeen(s.web)
	return s, handover
}

// neverThawed requires that the first HPA has been frozen, with one record, at each of its versions since a mark.
func (s site) neverThawed(mark checks.Mark) {
	s.Helper()
	for _, event := range s.web.Since(mark).Events {
		if hpa, ok := event.Object.(*autoscalingv2.HorizontalPodAutoscaler); ok && event.Revision > mark.Revision && hpa.Name == s.web.HPAs[0].Name {
			if oneRecord := (hpa.Annotations[keys.Undo] == "") != (hpa.Annotations[keys.Freeze] == ""); !scenario.IsFrozen(hpa) || !oneRecord {
				s.Fatalf("the HPA had %q disabled, and the annotations %v", disabled(hpa.Spec.Behavior), hpa.Annotations)
			}
		}
	}
}

func TestAPauseOutranksAHandoverAndOutlastsIt(t *testing.T) {
	t.Parallel()
	s, handover := pairSite(t, scenario.PairOptions{Annotations: map[string]string{keys.Settle: "1h", keys.WarmUp: "0s"}})
	began := s.web.Mark()
	s.web.Release(scenario.Green, "shop:2")
	handover.AwaitPhase(s.web, machine.Transferring)
	succeedsQuietly(t, handover.CLI("pause", "web", "--reason", "incident"), "hpa/web: paused")
	paused := s.web.Mark()
	s.staysAt(3, 6)
	scenario.MustContain(t, handover.Do("status", "web"), "No pods are added meanwhile", "(incident)", "handover resume hpa/web")

	s.Node.SetNeverReady(s.Namespace, nil)
	handover.AwaitStatus(s.web, "to end on green, still paused", func(w status.Workload) bool {
		return w.Phase == machine.Steady && w.Active == "green" && w.ShownPhase() == machine.Paused
	})
	s.neverThawed(paused)
	s.Must(checks.Surge(s.web.Since(began), 4))

	succeedsQuietly(t, handover.CLI("resume", "web"), "resumed")
	s.web.AwaitCounts(0, 6)
	s.web.HPAs[0].Spec.ScaleTargetRef.Name = "green"
	s.awaitAsWritten()
}

func TestASettlingHandoverIsPausedAndResumedWithNoCoordinator(t *testing.T) {
	t.Parallel()
	s, handover := pairSite(t, scenario.PairOptions{Annotations: map[string]string{keys.Settle: "1h"}})
	s.web.Release(scenario.Green, "shop:3")
	handover.AwaitPhase(s.web, machine.Settling)
	handover.Kill()
	scenario.MustExit(t, s.Ask("pause", "hpa/web", "--only", "up"), 0, "scaling up is paused")
	s.expectDisabled("up")
	scenario.MustExit(t, s.Ask("resume", "hpa/web"), 0, "resumed")
	s.expectDisabled("")
	if hpa := s.web.HPA(0); *hpa.Spec.MinReplicas != 3 || hpa.Annotations[keys.Undo] == "" {
		t.Errorf("the handover has lost its floor or its record: %v", hpa)
	}
}

func TestAProtectedPairIsOneRowAndItsHandoverTakesTheFreezeOver(t *testing.T) {
	t.Parallel()
	s, handover := pairSite(t, scenario.PairOptions{Layout: scenario.HPAPerSlot})
	oneRow := func(phase machine.Phase, says string) {
		t.Helper()
		s.Await("the pair to show as "+string(phase), func() bool {
			all := handover.Status().Workloads
			return len(all) == 1 && all[0].ShownPhase() == phase && all[0].Autoscalers[0].Protection != "" && all[0].Autoscalers[1].Protection != ""
		})
		for _, text := range []string{handover.Do("status"), s.Ask("status").Stdout} {
			if table, _, _ := strings.Cut(text, "\n\n"); strings.Count(table, s.Namespace) != 1 || !strings.Contains(text, says) {
				t.Errorf("want one row, with %q:\n%s", says, text)
			}
		}
	}
	for i := range s.web.HPAs {
		s.web.PatchHPA(i, `{"metadata":{"annotations":{"handover.dev/protect":"true"}}}`)
	}
	oneRow(machine.Steady, ", protected")

	s.Node.SetDelays(s.Namespace, time.Hour, 0)
	s.web.Release(blue, "shop:3")
	s.Await("the HPA to be frozen", func() bool { return scenario.IsFrozen(s.web.HPA(0)) })
	oneRow(machine.Protecting, "The count is held")
	scenario.MustContain(t, handover.Do("status"), "if the rollout gets no further")

	mark := s.web.Mark()
	s.web.Release(scenario.Green, "shop:4")
	handover.AwaitPhase(s.web, machine.Transferring)
	s.neverThawed(mark)
	s.Node.SetDelays(s.Namespace, 0, 0)
	handover.AwaitEnd(s.web, mark, scenario.Green)
	s.Must(checks.AutoscalingComesBack(s.web.Since(mark), s.web.HPAs...))
	if history := handover.Do("history", "web"); strings.Contains(history, "Stalled") {
		t.Errorf("the two claims met in a stall:\n%s", history)
	}
}

func TestAnUpdateInPlaceIsProtectedWhileAHandoverSettles(t *testing.T) {
	t.Parallel()
	s, handover := pairSite(t, scenario.PairOptions{Annotations: map[string]string{keys.Settle: "1h", keys.WarmUp: "0s"}})
	s.web.PatchHPA(0, `{"metadata":{"annotations":{"handover.dev/protect":"true"}}}`)
	s.web.Release(scenario.Green, "shop:3")
	handover.AwaitPhase(s.web, machine.Settling)
	s.Await("the HPA to be live", func() bool { return disabled(s.web.HPA(0).Spec.Behavior) == "" })

	s.web.Release(scenario.Green, "shop:2")
	s.Await("the HPA to be frozen", func() bool { return scenario.IsFrozen(s.web.HPA(0)) })
	frozen := s.web.Mark()
	s.web.Annotate(blue, keys.Settle, "0s")
	handover.AwaitStatus(s.web, "to be left to its protection", func(w status.Workload) bool {
		return w.Phase == machine.Steady && w.ShownPhase() == machine.Protecting
	})
	s.neverThawed(frozen)

	s.Node.SetNeverReady(s.Namespace, nil)
	s.web.PatchHPA(0, `{"metadata":{"annotations":{"handover.dev/settle":"0s","handover.dev/warm-up":"0s"}}}`)
	s.Await("the HPA's record to go", func() bool { return s.web.HPA(0).Annotations[keys.Freeze] == "" })
	s.web.HPAs[0].Spec.ScaleTargetRef.Name = "green"
	if diff := cmp.Diff(s.web.HPAs[0].Spec, s.web.HPA(0).Spec); diff != "" {
		t.Errorf("the HPA is not as its user wrote it:\n%s", diff)
	}
}

func TestAPauseOfAWorkloadHoldsBothOfItsAutoscalers(t *testing.T) {
	t.Parallel()
	s, handover := pairSite(t, scenario.PairOptions{
		Layout: scenario.HPAPerSlot, Annotations: map[string]string{keys.WarmUp: "0s", keys.Steps: "[{percent: 50, approval: true}]"},
	})
	s.web.Release(scenario.Green, "shop:3")
	handover.AwaitPhase(s.web, machine.Waiting)
	succeedsQuietly(t, handover.CLI("pause", "web"), "hpa/blue: paused", "hpa/green: paused")
	handover.Do("continue", "web")
	handover.Do("wait", "web")
	s.web.LoadFor(6)
	s.AwaitSyncs(4)
	s.web.AwaitCounts(0, 3)
	succeedsQuietly(t, handover.CLI("resume", "web"), "hpa/blue: resumed", "hpa/green: resumed")
	s.web.AwaitCounts(0, 6)
}
