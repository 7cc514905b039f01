//go:build e2e

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestMetricsFollowAHandoverAndGoWithTheWorkload(t *testing.T) {
	t.Parallel()
	s, web, handover := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))

	mark := web.Mark()
	web.Release(green, "shop:2")
	handover.AwaitMetric(1, "handover_workload_phase", `workload="web"`, `phase="Transferring"`)
	handover.AwaitMetric(1, "handover_workload_phase")
	handover.AwaitMetric(6, "handover_workload_required_replicas")
	handover.AwaitMetric(2, "handover_workload_desired_replicas", `slot="green"`)
	if since, _ := handover.Metric("handover_workload_pause_start_timestamp_seconds"); int64(since) < mark.Time.Unix() {
		t.Errorf("the pause began at %v, before the release", since)
	}
	problems, err := promlint.New(strings.NewReader(handover.Scrape())).Lint()
	s.Must(err)
	if len(problems) > 0 {
		t.Errorf("promlint: %+v", problems)
	}

	s.Node.SetNeverReady(s.Namespace, nil)
	handover.AwaitEnd(web, mark, green)
	handover.AwaitNoMetric("handover_workload_pause_start_timestamp_seconds")
	handover.AwaitMetric(1, "handover_duration_seconds_count", `outcome="completed"`)
	s.AwaitEvent("HandoverStarted", "Moving 6 replicas from blue to green")
	s.AwaitEvent("HandoverCompleted", "green")

	web.Delete(blue)
	web.Delete(green)
	s.Await("the series of web to go away", func() bool { return !strings.Contains(handover.Scrape(), `workload="web"`) })
}

func TestStatusShowsProgress(t *testing.T) {
	t.Parallel()
	s, web, handover := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	mustContain(t, handover.Do("status"), "Steady", "blue* 6/6, green 0/0", "2-10 on blue")
	watch := handover.Background("status", "web", "--watch")
	awaitFrame := func(text string) {
		t.Helper()
		s.Await("--watch to show "+text, func() bool { return strings.Contains(watch.Tail(1000), text) })
	}
	awaitFrame("Steady")
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))

	web.Release(green, "shop:2")
	handover.AwaitPhase(web, machine.Transferring)
	awaitFrame("moving 6 replicas from blue to green")
	awaitFrame("0/2 available")
	var list status.List
	s.Must(json.Unmarshal([]byte(handover.Do("status", "-o", "json")), &list))
	if len(list.Workloads) != 1 || list.Workloads[0].Handover == nil || list.Workloads[0].Handover.N != 6 || !list.Workloads[0].Autoscalers[0].Paused {
		t.Errorf("status -o json gives %+v", list)
	}
	mustContain(t, handover.Do("status", "-o", "yaml"), "phase: Transferring")

	s.Node.SetNeverReady(s.Namespace, nil)
	awaitFrame("Last handover: completed on green")
	if missing := handover.CLI("status", "wab"); missing.Code == 0 {
		t.Errorf("an unknown workload is no error: %+v", missing)
	}
}
