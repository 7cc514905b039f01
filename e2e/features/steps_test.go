//go:build e2e

package features

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

const (
	errorCheck = `check: {query: 'error_ratio{namespace="${namespace}", slot="${new}"}', max: 0.01, interval: 1s}`
	approval   = "waiting for approval"
)

func stepsConfig(address, settings string) string {
	return fmt.Sprintf("prometheus: {address: %q}\nguards: {patience: 5s}\ndefaults: {%s}", address, settings)
}

// withSteps releases newImage under the given defaults.
func withSteps(t *testing.T, settings string) *site {
	t.Helper()
	s := beforeSteps(t, settings, scenario.PairOptions{})
	s.web.Release(green, newImage)
	return s
}

func beforeSteps(t *testing.T, settings string, pair scenario.PairOptions) *site {
	t.Helper()
	s := newSite(t, pair)
	s.run(stepsConfig(s.Prometheus(), settings))
	return s
}

func (s *site) setErrorRatio(ratio float64) {
	s.SetErrorRatio("green", ratio)
}

func (s *site) awaitGate(step int32, text string) status.Workload {
	s.Helper()
	return s.handover.AwaitStatus(s.web, fmt.Sprintf("to wait at step %d, saying %q", step, text), func(w status.Workload) bool {
		return w.Phase == machine.Waiting && w.Handover.StepNumber == step && strings.Contains(w.Handover.Step, text)
	})
}

// staysShut lets the query of the first step run twice more, and checks that the handover has not gone on.
func (s *site) staysShut(detail string) {
	s.Helper()
	s.awaitGate(1, detail)
	runs := func() float64 {
		sum, _ := s.handover.Metric("handover_checks_total", `verdict="inconclusive"`)
		return sum
	}
	before := runs()
	s.Await("two more checks", func() bool { return runs() >= before+2 })
	s.awaitGate(1, detail)
	s.web.AwaitCounts(3, 3)
	s.handover.AwaitMetric(0, "handover_checks_total", `verdict="passed"`)
}

func TestStepsSoakCheckAndWaitForApproval(t *testing.T) {
	t.Parallel()
	const soak = 3 * time.Second
	s := withSteps(t, fmt.Sprintf("steps: [{percent: 10, soak: %s, %s}, {percent: 50, approval: true}]", soak, errorCheck))
	s.setErrorRatio(0.001)
	s.awaitGate(2, approval)
	s.web.AwaitCounts(3, 3)
	s.statusSays("Waiting", "step 2 of 2, to 50%: "+approval, "Next: handover continue web")
	s.handover.AwaitMetric(2, "handover_workload_step")
	s.handover.AwaitMetric(1, "handover_workload_phase", `phase="Waiting"`)
	if passed, _ := s.handover.Metric("handover_checks_total", `verdict="passed"`); passed == 0 {
		t.Error("the first step passed, and no check did")
	}

	s.handover.Do("continue", "web")
	h := s.ends(green, record.Completed, 6, 8)
	var grown []time.Time
	for _, write := range h.Writes {
		if write.Name == "green" && write.Subresource == "scale" && write.Applied() {
			grown = append(grown, write.Time)
		}
	}
	if waited := grown[1].Sub(grown[0]); waited < soak {
		t.Errorf("the second step began %s after the first, whose soak is %s", waited, soak)
	}
}

func TestAFailedCheckStallsUntilItRecovers(t *testing.T) {
	t.Parallel()
	s := withSteps(t, "steps: [{percent: 50, "+errorCheck+"}]")
	s.setErrorRatio(0.2)
	s.handover.AwaitStall(s.web, machine.CheckFailed)
	s.handover.AwaitMetric(1, "handover_workload_stalled", `reason="CheckFailed"`)
	s.statusSays("Stalled (CheckFailed)", "0.2 for", "is above 0.01")
	s.web.AwaitHPAOn(blue)
	s.web.AwaitCounts(3, 3)

	s.setErrorRatio(0)
	s.ends(green, record.Completed, 6, 8)
}

func TestAFailedCheckRollsBackInMidSoak(t *testing.T) {
	t.Parallel()
	s := withSteps(t, "onStall: rollback, steps: [{percent: 50, soak: 1h, "+errorCheck+"}]")
	s.setErrorRatio(0)
	s.awaitGate(1, "check passed")
	s.setErrorRatio(0.2)
	s.ends(blue, record.RolledBack, 6, 8)
	s.web.AwaitCounts(6, 0)
	s.AwaitEvent("HandoverStalled", "is above 0.01")
}

// The rejected pods would turn ready and take traffic, and their check would now pass.
func TestAReleaseThatFailedItsCheckStaysRejectedWithoutTheStore(t *testing.T) {
	t.Parallel()
	s := beforeSteps(t, "onStall: rollback, steps: [{percent: 50, "+errorCheck+"}]", scenario.PairOptions{Annotations: map[string]string{keys.Active: "blue"}})
	s.setErrorRatio(0.2)
	s.web.Release(green, newImage)
	s.web.Annotate(blue, keys.Active, "green")
	s.ends(blue, record.RolledBack, 6, 8)

	mark := s.web.Mark()
	s.setErrorRatio(0)
	s.crash()
	s.handover.AwaitStatus(s.web, "to know of the rejection", func(w status.Workload) bool { return w.Rejected == "green" })
	s.handover.AwaitNewPass(s.web)
	if count := scenario.Most(s.web.Since(mark), func(m checks.Moment) int { return m.Slots[green].Replicas }); count > 0 {
		t.Fatalf("green was given %d replicas that nobody asked for", count)
	}

	s.handover.Do("continue", "web")
	s.handover.AwaitEnd(s.web, mark, green)
}

func TestAnEmptyOrNaNAnswerNeverPasses(t *testing.T) {
	t.Parallel()
	s := withSteps(t, "onStall: rollback, steps: [{percent: 50, "+errorCheck+"}]")
	s.staysShut("the answer is empty")
	s.setErrorRatio(math.NaN())
	s.staysShut("is NaN")
	s.runOutOfTime(machine.CheckInconclusive)
	s.web.AwaitCounts(3, 3)

	s.setErrorRatio(0)
	s.ends(green, record.Completed, 6, 8)
}

func TestAnUnreachablePrometheusNeverPassesAndNoAnnotationNamesAnother(t *testing.T) {
	t.Parallel()
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(hangsUp.Close)
	var asked atomic.Int32
	agrees := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		_, _ = io.WriteString(w, `{"status":"success","data":{"resultType":"scalar","result":[1,"0"]}}`)
	}))
	t.Cleanup(agrees.Close)

	s := newSite(t, scenario.PairOptions{})
	s.run(stepsConfig(hangsUp.URL, "steps: [{percent: 50, "+errorCheck+"}]"))
	s.web.Release(green, newImage)
	s.awaitGate(1, "check inconclusive")
	for _, key := range []string{"prometheus", "prometheus-address", "address"} {
		s.web.Annotate(blue, "handover.dev/"+key, agrees.URL)
	}
	scenario.MustContain(s, s.handover.AwaitFinding("InvalidSettings").Message, "unknown annotation")
	s.staysShut(hangsUp.URL)
	if asked.Load() > 0 {
		t.Error("an address from an annotation was asked")
	}

	s.handover.Do("abort", "web")
	s.ends(blue, record.Aborted, 6, 8)
}

func TestAWorkloadGrowsWhileItWaitsAtAGate(t *testing.T) {
	t.Parallel()
	s := withSteps(t, "steps: [{percent: 50, approval: true}]")
	before := s.awaitGate(1, approval)
	s.web.AwaitCounts(3, 3)
	s.web.AwaitHPAOn(blue)
	s.web.PatchHPA(0, `{"spec":{"maxReplicas":20}}`)
	s.AwaitSyncs(2)
	s.raiseLoad(12, blue, 6)
	s.handover.AwaitMetric(9, "handover_workload_required_replicas")
	s.web.LoadFor(9)
	s.letGo()
	s.awaitAvailable(9)
	if other := *s.web.Deployment(green).Spec.Replicas; other != 3 {
		t.Errorf("green went from 3 to %d at the gate", other)
	}
	if after := s.awaitGate(1, approval); !after.Since.Equal(before.Since) {
		t.Error("the rise in load started the step again")
	}

	s.handover.Do("continue", "web")
	s.ends(green, record.Completed, 6, 9+3)
}

func TestALostStoreNeitherSkipsNorRepeatsAnApproval(t *testing.T) {
	t.Parallel()
	s := withSteps(t, "steps: [{percent: 30, approval: true}, {percent: 60, approval: true}]")
	s.awaitGate(1, approval)
	s.handover.Do("continue", "web")
	s.awaitGate(2, approval)
	s.web.AwaitHPAOn(blue)

	s.crash()
	s.awaitGate(2, approval)
	s.web.AwaitCounts(2, 4)
	s.handover.Do("continue", "web")
	s.ends(green, record.Completed, 6, 8)
}

func TestNStaysAsItIsAtGatesUnderConstantLoad(t *testing.T) {
	t.Parallel()
	for name, patch := range map[string]string{
		"an HPA that remembers the whole count": `{"spec":{"behavior":null}}`,
		"a minimum above the old slot's share":  `{"spec":{"minReplicas":5}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Kubernetes' own window, within which an HPA remembers.
			s := &site{Scenario: scenario.Alone(t, plane.Options{DownscaleStabilization: 5 * time.Minute})}
			s.web = s.Pair(scenario.PairOptions{Annotations: map[string]string{"handover.dev/settle": "0s"}})
			s.web.PatchHPA(0, patch)
			s.web.LoadFor(6)
			s.AwaitSyncs(2)
			s.run("defaults: {steps: [{percent: 30, approval: true}, {percent: 60, approval: true}]}")
			s.web.Release(green, newImage)
			for step, moved := range []int32{2, 4} {
				s.awaitGate(int32(step+1), approval)
				s.web.AwaitHPAOn(blue)
				s.AwaitSyncs(3)
				if n, old := s.handover.AwaitSeen(s.web).Handover.N, *s.web.Deployment(blue).Spec.Replicas; n != 6 || old != 6-moved {
					t.Fatalf("at step %d, N is %d and blue has %d", step+1, n, old)
				}
				if step == 0 {
					s.handover.Do("continue", "web")
				}
			}
			s.web.LoadFor(9)
			// Eight pods are within the HPA's tolerance of that load.
			s.handover.AwaitStatus(s.web, "to follow the load", func(w status.Workload) bool { return w.Handover.N >= 8 })
			s.handover.Do("continue", "web")
			s.ends(green, record.Completed, 6, 12)
		})
	}
}
