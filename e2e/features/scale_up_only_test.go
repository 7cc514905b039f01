//go:build e2e

package features

import (
	"fmt"
	"testing"
	"time"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

const shortSettle = "defaults: {settle: 1s}"

// following is a handover of six that stands halfway, and follows the load.
func following(t testing.TB, hpaPatch string) *site {
	t.Helper()
	s := newSite(t, scenario.PairOptions{})
	s.web.PatchHPA(0, hpaPatch)
	s.web.LoadFor(6)
	s.AgePods(scenario.FirstImage)
	s.run(shortSettle)
	s.holdHalfway()
	s.web.Release(green, newImage)
	s.awaitHalfway()
	s.handover.AwaitMetric(1, "handover_workload_autoscaler", `mode="scale-up-only"`)
	return s
}

func (s *site) awaitAvailable(pods int) {
	s.Helper()
	s.Await(fmt.Sprint(pods, " available pods"), func() bool { return s.web.Now().Available() >= pods })
}

func (s *site) neverRevived(h checks.History) {
	s.Helper()
	moments := h.Moments()
	for i := 1; i < len(moments); i++ {
		if moments[i].Slots[blue].Replicas > moments[i-1].Slots[blue].Replicas {
			s.Fatalf("the old slot grew:\n%s", h.Timeline())
		}
	}
}

// raiseLoad keeps new pods from getting ready, as real ones would take their time, and waits until a slot has been scaled for the load.
func (s *site) raiseLoad(load int32, slot scenario.Slot, replicas int32) {
	s.Helper()
	s.Node.SetNeverReady(s.Namespace, actors.AllPods)
	s.web.LoadFor(load)
	s.awaitReplicas(slot, replicas)
	s.AwaitSyncs(2)
}

func TestScaleUpOnlyFollowsADoubledLoadInOneRound(t *testing.T) {
	t.Parallel()
	s := following(t, `{"spec":{"maxReplicas":20}}`)
	s.statusSays("(scale-up-only)")

	// N is 12 and its surge 3, and blue still has 6 pods.
	s.raiseLoad(12, green, 9)
	s.handover.AwaitMetric(12, "handover_workload_required_replicas")
	s.Node.SetNeverReady(s.Namespace, nil)
	s.awaitAvailable(12)
	risen := s.web.Mark()

	s.letGo()
	s.neverRevived(s.ends(green, record.Completed, 6, 12+3))
	s.Must(checks.Capacity(s.web.Since(risen), 12))
}

func TestScaleUpOnlyStaysWithinTheMaximumPlusSurge(t *testing.T) {
	t.Parallel()
	s := following(t, `{"metadata":{"annotations":{"handover.dev/max-surge":"2"}},"spec":{"maxReplicas":12}}`)
	s.raiseLoad(12, green, 8)
	s.Node.SetNeverReady(s.Namespace, nil)
	s.awaitAvailable(12)
	s.web.LoadFor(30)
	s.AwaitSyncs(3)
	s.web.LoadFor(12)
	s.AwaitSyncs(2)

	s.letGo()
	s.neverRevived(s.ends(green, record.Completed, 6, 12+2))
}

func TestScaleUpOnlyKeepsToTheHPAsPolicies(t *testing.T) {
	t.Parallel()
	s := following(t, `{"spec":{"maxReplicas":20,"behavior":{"scaleUp":{"policies":[{"type":"Pods","value":2,"periodSeconds":600}]}}}}`)
	s.raiseLoad(20, green, 4)
	s.AwaitSyncs(3)
	if n := s.handover.AwaitSeen(s.web).Handover.N; n != 8 {
		t.Errorf("N is %d", n)
	}
}

func TestPausedFollowsNoLoad(t *testing.T) {
	t.Parallel()
	s := following(t, `{}`)
	s.web.Annotate(blue, "handover.dev/autoscaling", "paused")
	s.handover.AwaitMetric(1, "handover_workload_autoscaler", `mode="paused"`)
	s.web.LoadFor(10)
	s.AwaitSyncs(4)
	if n := s.handover.AwaitSeen(s.web).Handover.N; n != 6 {
		t.Errorf("N is %d", n)
	}
}

func TestScaleUpOnlyScalesNothingDown(t *testing.T) {
	t.Parallel()
	for name, patch := range map[string]string{
		"no behavior":               `{"spec":{"behavior":null}}`,
		"a minimum above the surge": `{"spec":{"minReplicas":5,"behavior":{"scaleDown":{"selectPolicy":"Min"}}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := following(t, patch)
			low := s.web.Mark()
			s.web.LoadFor(1)
			// More syncs than either scale-down window has seconds.
			s.AwaitSyncs(6)
			for _, moment := range s.web.Since(low).Moments() {
				if moment.Slots[blue].Replicas != 4 || moment.Slots[green].Replicas != 2 {
					t.Fatalf("the counts changed under a low load: %+v", moment)
				}
			}
			s.web.LoadFor(6)
			s.letGo()
			s.neverRevived(s.ends(green, record.Completed, 6, 8))
		})
	}
}

func TestScaleUpOnlyGivesTheHPABackInAStall(t *testing.T) {
	t.Parallel()
	s := following(t, `{}`)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(newImage))
	s.Node.SetNeverEnds(s.Namespace, nil)
	s.Await("the old pods to end", func() bool { now := s.web.Now(); return now.Slots[blue].Pods == 4 && now.Slots[green].Pods == 4 })
	s.runOutOfTime(machine.PodsNotReady)
	s.handover.AwaitStatus(s.web, "to have its own HPA on blue", func(w status.Workload) bool {
		a := w.Autoscalers[0]
		return a.Target == "blue" && a.Mode() == "live" && a.MaxReplicas == 10
	})

	s.handover.Do("abort", "web")
	s.ends(blue, record.Aborted, 6, 8)
}

func TestScaleUpOnlyFollowsARiseFromWhileNoCopyRan(t *testing.T) {
	t.Parallel()
	s := following(t, `{"spec":{"maxReplicas":20,"behavior":null}}`)
	// A new process knows which pods are warm only by their age.
	s.web.Annotate(blue, "handover.dev/warm-up", "1s")
	s.handover.Kill()
	s.web.LoadFor(9)

	s.crash()
	s.handover.AwaitMetric(9, "handover_workload_required_replicas")
	s.letGo()
	s.awaitAvailable(9)
	s.ends(green, record.Completed, 6, 9+3)
}

// rollingByItself is a rolling update that Handover has no part in. Its last pods take as long to start as those for the load will.
func rollingByItself(t testing.TB, hpaPatch string) *site {
	t.Helper()
	s := newSite(t, scenario.PairOptions{})
	s.web.PatchHPA(0, hpaPatch)
	s.web.Patch(blue, `{"spec":{"strategy":{"rollingUpdate":{"maxSurge":"25%","maxUnavailable":0}}}}`)
	s.web.LoadFor(6)
	s.run(shortSettle)
	s.Node.SetDelays(s.Namespace, podStart, 0)
	s.web.Release(blue, newImage)
	s.Await("two pods to be replaced", func() bool { return s.web.Deployment(blue).Status.UpdatedReplicas > 2 })
	return s
}

const podStart = 5 * time.Second

// BenchmarkDoubledLoad times the way from 6 available pods to 12, at rest, and with a third of a plain rolling update or of a handover done.
func BenchmarkDoubledLoad(b *testing.B) {
	const maximum = `{"spec":{"maxReplicas":20}}`
	double := func(s *site) time.Duration {
		s.Node.SetDelays(s.Namespace, podStart, 0)
		// Both start at the same point of the HPA's period.
		s.AwaitSyncs(2)
		mark := s.web.Mark()
		s.web.LoadFor(12)
		s.awaitAvailable(12)
		s.handover.Kill()
		for _, moment := range s.web.Since(mark).Moments() {
			if moment.Available() >= 12 {
				return moment.Time.Sub(mark.Time)
			}
		}
		b.Fatal("the history lacks the twelfth pod")
		return 0
	}
	var atRest, rolling, inFlight time.Duration
	for b.Loop() {
		s := newSite(b, scenario.PairOptions{})
		s.web.PatchHPA(0, maximum)
		s.web.LoadFor(6)
		s.run(shortSettle)
		atRest += double(s)
		rolling += double(rollingByItself(b, maximum))
		inFlight += double(following(b, maximum))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(atRest.Seconds()/float64(b.N), "s/no-handover")
	b.ReportMetric(rolling.Seconds()/float64(b.N), "s/mid-rolling-update")
	b.ReportMetric(inFlight.Seconds()/float64(b.N), "s/mid-handover")
}
