//go:build e2e

package features

import (
	"fmt"
	"testing"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/output/status"
)

const scaleUpOnly = "defaults: {autoscaling: scale-up-only, settle: 1s}"

// following is a handover of six that stands halfway, with its HPA live on green.
func following(t testing.TB, hpaPatch string) *site {
	t.Helper()
	s := newSite(t, scenario.PairOptions{})
	s.web.PatchHPA(0, hpaPatch)
	s.web.LoadFor(6)
	s.run(scaleUpOnly)
	s.holdHalfway()
	s.web.Release(green, newImage)
	s.awaitHalfway()
	s.web.AwaitHPAOn(green)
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

// raiseLoad keeps new pods from getting ready, as real ones would take their time, and waits
// until a slot has been scaled for the load and the HPA has looked again.
func (s *site) raiseLoad(load int32, slot scenario.Slot, replicas int32) {
	s.Helper()
	s.Node.SetNeverReady(s.Namespace, actors.AllPods)
	before := *s.web.Deployment(slot).Spec.Replicas
	// The HPA reports a rise only until its next sync, which comes 15 times as soon here as by
	// default. So its syncs are let through one by one, and the one after the rise has to wait.
	held := s.Metrics.Hold(s.Namespace)
	s.Within(held.Await)
	s.web.LoadFor(load)
	s.Await("the HPA to follow the load", func() bool {
		next := s.Metrics.Hold(s.Namespace)
		held.Release()
		held = next
		s.Within(held.Await)
		return *s.web.Deployment(slot).Spec.Replicas > before
	})
	s.awaitReplicas(slot, replicas)
	held.Release()
	s.AwaitSyncs(2)
}

func TestScaleUpOnlyFollowsADoubledLoadInOneRound(t *testing.T) {
	t.Parallel()
	s := following(t, `{"spec":{"maxReplicas":20}}`)
	s.handover.AwaitMetric(1, "handover_workload_autoscaler", `mode="scale-up-only"`)
	s.handover.AwaitNoMetric("handover_workload_pause_start_timestamp_seconds")
	s.statusSays("on green (scale-up-only)")

	// N is 12 and its surge 3, and blue still has 6 pods.
	s.raiseLoad(12, green, 9)
	s.handover.AwaitMetric(12, "handover_workload_required_replicas")
	s.Node.SetNeverReady(s.Namespace, nil)
	s.awaitAvailable(12)
	risen := s.web.Mark()

	s.letGo()
	s.neverRevived(s.ends(green, fsm.Completed, 6, 12+3))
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

	// An edit of the capped field is the user's word, and stays.
	s.web.PatchHPA(0, `{"spec":{"maxReplicas":20}}`)
	s.AwaitSyncs(2)
	s.letGo()
	s.neverRevived(s.ends(green, fsm.Completed, 6, 12+2))
}

func TestScaleUpOnlyCountsThePodsThatALateSyncEnds(t *testing.T) {
	t.Parallel()
	s := following(t, `{"metadata":{"annotations":{"handover.dev/max-surge":"2"}},"spec":{"maxReplicas":12}}`)
	s.raiseLoad(12, green, 8)
	s.Await("green's pods", func() bool { return s.web.Now().Slots[green].Pods == 8 })

	// The real HPA cannot be held in mid-sync, so the test writes its count for it.
	s.Node.SetNeverEnds(s.Namespace, actors.AllPods)
	_, err := s.Plane.Client.AppsV1().Deployments(s.Namespace).UpdateScale(s.Ctx, "green", &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "green"}, Spec: autoscalingv1.ScaleSpec{Replicas: 5},
	}, metav1.UpdateOptions{FieldManager: "kube-controller-manager"})
	s.Must(err)
	s.handover.AwaitStatus(s.web, "to lower the cap", func(w status.Workload) bool { return w.Autoscalers[0].MaxReplicas == 5 })
	// A sync that has the old cap must be over before the pods show it any load.
	s.AwaitSyncs(2)
	s.Node.SetNeverReady(s.Namespace, nil)
	s.awaitAvailable(4 + 5)
	s.AwaitSyncs(3)

	s.letGo()
	s.neverRevived(s.ends(green, fsm.Completed, 6, 12+2))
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
			s.neverRevived(s.ends(green, fsm.Completed, 6, 8))
		})
	}
}

func TestScaleUpOnlyGivesTheHPABackInAStall(t *testing.T) {
	t.Parallel()
	s := following(t, `{}`)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(newImage))
	s.Node.SetNeverEnds(s.Namespace, nil)
	s.Await("the old pods to end", func() bool { now := s.web.Now(); return now.Slots[blue].Pods == 4 && now.Slots[green].Pods == 4 })
	s.runOutOfTime(fsm.PodsNotReady)
	s.handover.AwaitStatus(s.web, "to have its own HPA on blue", func(w status.Workload) bool {
		a := w.Autoscalers[0]
		return a.Target == "blue" && a.Mode() == "live" && a.MaxReplicas == 10
	})

	s.handover.Do("abort", "web")
	s.ends(blue, fsm.Aborted, 6, 8)
}

func TestScaleUpOnlyKeepsARiseFromWhileNoCopyRan(t *testing.T) {
	t.Parallel()
	s := following(t, `{"spec":{"maxReplicas":20,"behavior":null}}`)
	s.handover.Kill()
	s.raiseLoad(9, green, 3)

	s.crash()
	s.handover.AwaitMetric(3+4, "handover_workload_required_replicas")
	s.web.LoadFor(7)
	s.Node.SetNeverReady(s.Namespace, nil)
	s.awaitAvailable(7)
	risen := s.web.Mark()
	s.letGo()
	s.neverRevived(s.ends(green, fsm.Completed, 6, 7+2))
	s.Must(checks.Capacity(s.web.Since(risen), 7))
}

// BenchmarkDoubledLoad times the way from 6 available pods to 12, at rest and with a third of a
// handover done.
func BenchmarkDoubledLoad(b *testing.B) {
	const maximum, podStart = `{"spec":{"maxReplicas":20}}`, 5 * time.Second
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
	var atRest, inFlight time.Duration
	for b.Loop() {
		s := newSite(b, scenario.PairOptions{})
		s.web.PatchHPA(0, maximum)
		s.web.LoadFor(6)
		s.run(scaleUpOnly)
		atRest += double(s)
		inFlight += double(following(b, maximum))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(atRest.Seconds()/float64(b.N), "s/no-handover")
	b.ReportMetric(inFlight.Seconds()/float64(b.N), "s/mid-handover")
}
