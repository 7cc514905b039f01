//go:build e2e

package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

const shortDeadline = "defaults: {progressDeadline: 5s}"

func TestAStallIsNeverSilentAndEndsWithItsCause(t *testing.T) {
	t.Parallel()
	s, web, handover := start(t, scenario.PairOptions{}, scenario.RunOptions{Config: shortDeadline})
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))

	mark := web.Mark()
	web.Release(green, "shop:2")
	stall := handover.AwaitStall(web, machine.PodsNotReady)
	mustContain(t, stall.Next, "kubectl get pods -n "+s.Namespace)
	handover.AwaitMetric(1, "handover_workload_stalled", `workload="web"`, `reason="PodsNotReady"`)
	if event := s.AwaitEvent("HandoverStalled", stall.Next); event.Type != corev1.EventTypeWarning || event.InvolvedObject.Name != "green" {
		t.Errorf("the Event is %s, on %s", event.Type, event.InvolvedObject.Name)
	}
	if line := handover.AwaitLog(stall.Next); line.Level != "warn" || line.Workload != "web" {
		t.Errorf("the log says %s", line.Text)
	}
	mustContain(t, handover.Do("status"), "Stalled (PodsNotReady)", stall.Message, stall.Next)

	web.AwaitHPAOn(blue)
	handover.AwaitNoMetric("handover_workload_pause_start_timestamp_seconds")

	s.Node.SetNeverReady(s.Namespace, nil)
	handover.AwaitEnd(web, mark, green)
	handover.AwaitNoMetric("handover_workload_stalled")
	handover.Holds(web, mark, sixOn(green, "shop:2"))
}

func TestAutoscalingDoesNotWaitForAPodThatNeverEnds(t *testing.T) {
	t.Parallel()
	s, web, handover := start(t, scenario.PairOptions{Replicas: 2, Annotations: map[string]string{"handover.dev/max-surge": "100%"}},
		scenario.RunOptions{Config: shortDeadline})
	s.Node.SetNeverEnds(s.Namespace, actors.AllPods)

	mark := web.Mark()
	web.Release(green, "shop:2")
	handover.AwaitStall(web, machine.PodsTerminating)
	handover.AwaitStatus(web, "to show autoscaling on green", func(w status.Workload) bool {
		return !w.Autoscalers[0].Paused && w.Autoscalers[0].Target == "green"
	})
	mustContain(t, handover.Do("status"), "at zero, 2 terminating")

	s.Node.SetNeverEnds(s.Namespace, nil)
	handover.AwaitEnd(web, mark, green)
	handover.Holds(web, mark, scenario.Expect{On: green, Floor: 2, Ceiling: 4, Releases: []string{"shop:2"}})
}
