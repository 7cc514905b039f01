//go:build e2e

package faults

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

// everyOther picks the first request that match picks, the third, and so on.
func everyOther(match proxy.Match) proxy.Match {
	var seen atomic.Int64
	return func(r proxy.Request) bool { return match(r) && seen.Add(1)%2 == 1 }
}

func TestAnUnreliableAPIServerOnlySlowsAHandover(t *testing.T) {
	t.Parallel()
	type injection struct {
		match proxy.Match
		fault proxy.Fault
	}
	for name, inject := range map[string]func() injection{
		"slow":       func() injection { return injection{proxy.All, proxy.Slow(150 * time.Millisecond)} },
		"throttling": func() injection { return injection{everyOther(proxy.WorkloadWrites), proxy.Throttle()} },
		"conflicts":  func() injection { return injection{everyOther(proxy.WorkloadWrites), proxy.Conflict()} },
		"failing reads": func() injection {
			return injection{proxy.First(12, everyOther(proxy.Verb("get", "list"))), proxy.Fail(http.StatusInternalServerError, metav1.StatusReasonInternalError)}
		},
		"every answer lost":                            func() injection { return injection{proxy.WorkloadWrites, proxy.LoseAnswer()} },
		"every write made, and answered with an error": func() injection { return injection{proxy.WorkloadWrites, failAfterwards} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStory(t, scenario.HPAPerSlot)
			handover := s.run(scenario.RunOptions{})
			what := inject()
			fault := handover.Proxy.Inject(what.match, what.fault)

			s.web.Release(green, "shop:2")
			s.savedTheOriginal(s.finish(handover), blue)
			if fault.Hits() < 4 {
				t.Errorf("the fault struck only %d times", fault.Hits())
			}
			s.blamedNobody(handover)
		})
	}
}

// failAfterwards is an API server that loses etcd's answer, or a gateway that loses the API server's.
func failAfterwards(w http.ResponseWriter, r *http.Request, request proxy.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	proxy.Fail(http.StatusInternalServerError, metav1.StatusReasonInternalError)(w, r, request, next)
}

// blamedNobody checks that the copy never took a write of its own for another writer's.
func (s *story) blamedNobody(c *scenario.Coordinator) {
	s.Helper()
	for _, line := range c.Log() {
		if line.Reason == "WriteUndone" || line.Reason == "HandoverStalled" || line.Reason == "IdleSlotRunning" {
			s.Errorf("nobody else wrote, and the log says %s", line.Text)
		}
	}
}

func TestACountThatChangesUnderOurWriteIsOnlyAConflict(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(scenario.RunOptions{})
	overtaken := make(chan error, 1)
	handover.Proxy.Inject(proxy.First(1, proxy.And(proxy.Writes, proxy.Resource("deployments"))), proxy.Before(func(proxy.Request) proxy.Verdict {
		_, err := s.Plane.Client.AppsV1().Deployments(s.Namespace).Patch(s.Ctx, "green", types.MergePatchType, []byte(`{"spec":{"replicas":1}}`), metav1.PatchOptions{})
		overtaken <- err
		return proxy.Pass
	}))

	s.web.Release(green, "shop:2")
	s.finish(handover)
	s.Must(<-overtaken)
	if line := handover.AwaitLog("cannot scale green from 0"); line.Level != "debug" || !strings.Contains(line.Text, "it has changed since it was read") {
		t.Errorf("the log says %s", line.Text)
	}
}

// goAwayMidway takes the API server away from a copy that is about to shrink blue, and waits
// until the copy has noticed.
func (s *story) goAwayMidway(c *scenario.Coordinator, away func()) {
	s.Helper()
	shrinks := func(r proxy.Request) bool { return r.Subresource == "scale" && r.Name == s.web.Slots[blue] }
	var gone sync.WaitGroup
	gone.Add(1)
	c.Proxy.Inject(proxy.First(1, shrinks), proxy.Before(func(proxy.Request) proxy.Verdict {
		defer gone.Done()
		away()
		return proxy.Drop
	}))
	s.web.Release(green, "shop:2")
	c.AwaitStatus(s.web, "to show that it cannot be read", func(w status.Workload) bool { return strings.Contains(w.Error, "cannot read") })
	gone.Wait()
}

// showsThePause checks what an alert needs while the API server is away.
func (s *story) showsThePause(c *scenario.Coordinator) {
	s.Helper()
	s.gauge(c, pauseStart)
	c.AwaitMetric(1, "handover_workload_phase", `phase="Transferring"`)
	if code, body := c.Get("/healthz"); code != http.StatusOK || s.gauge(c, "handover_queue_retries_total") == 0 {
		s.Errorf("/healthz answers %d %s, or no retry is counted", code, body)
	}
}

func TestTheAPIServerIsOutOfReach(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(scenario.RunOptions{})

	s.goAwayMidway(handover, handover.Proxy.Away)
	s.showsThePause(handover)
	s.Must(handover.Proxy.Back())
	s.AwaitEvent("HandoverCompleted", "green")
	s.finish(handover)
}

func TestTheAPIServerIsOutOfReachForLongerThanTheLease(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(elected())
	s.midway(handover)
	before := s.timestamps(handover)

	handover.Proxy.Away()
	handover.AwaitMetric(0, "handover_leader")
	s.showsNothing(handover)
	s.Await("/readyz to fail", func() bool {
		code, _ := handover.Get("/readyz")
		return code == http.StatusServiceUnavailable
	})
	s.Must(handover.Proxy.Back())
	s.awaitMidway(handover)
	if after := s.timestamps(handover); after != before {
		t.Errorf("phase start, last progress and pause start were %.3f, and are %.3f", before, after)
	}
	s.finish(handover)
}

func TestTheAPIServerRestarts(t *testing.T) {
	t.Parallel()
	s := storyIn(scenario.Alone(t, plane.Options{}), "", scenario.LoneHPA)
	handover := s.run(scenario.RunOptions{})

	s.goAwayMidway(handover, s.Plane.StopAPIServer)
	s.showsThePause(handover)
	s.Within(s.Plane.StartAPIServer)
	s.AwaitEvent("HandoverCompleted", "green")
	s.savedTheOriginal(s.finish(handover), blue)
}

func TestMetricsAnswerWhileEveryRequestHangs(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(scenario.RunOptions{})
	s.midway(handover)
	stuck, release := context.WithCancel(t.Context())
	defer release()
	hung := handover.Proxy.Inject(proxy.Verb("get", "list", "patch"), proxy.Before(func(proxy.Request) proxy.Verdict {
		<-stuck.Done()
		return proxy.Pass
	}))

	s.Node.SetNeverReady(s.Namespace, nil)
	s.Await("a request to hang", func() bool { return hung.Hits() > 0 })
	s.gauge(handover, pauseStart)
	// The pass gives up by itself, so one silent connection cannot hold a workload for ever.
	handover.AwaitStatus(s.web, "to show a timeout", func(w status.Workload) bool { return strings.Contains(w.Error, "deadline exceeded") })
	release()
	s.finish(handover)
}

func TestAHandoverIsNotDoneUntilTheHPAIsRestored(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(scenario.RunOptions{})
	s.midway(handover)
	pausedAt := s.gauge(handover, pauseStart)
	refused := handover.Proxy.Inject(proxy.And(proxy.Writes, proxy.Resource("horizontalpodautoscalers")), proxy.Fail(http.StatusForbidden, metav1.StatusReasonForbidden))

	s.Node.SetNeverReady(s.Namespace, nil)
	handover.AwaitStatus(s.web, "to show the refusal", func(w status.Workload) bool { return strings.Contains(w.Error, "Forbidden") })
	s.web.Annotate(blue, "handover.dev/progress-deadline", "2s")
	mustContain(t, handover.AwaitStall(s.web, machine.WriteFailed).Message, "HPA web", "Forbidden")
	tries := refused.Hits()
	handover.Restart()
	s.Await("more tries", func() bool { return refused.Hits() >= tries+3 })

	w := handover.AwaitStall(s.web, machine.WriteFailed)
	if since := s.gauge(handover, pauseStart); since != pausedAt || s.gauge(handover, "handover_handovers_total") != 0 {
		t.Errorf("the pause began at %.3f, and shows as since %.3f; or the handover counts as done: %+v", pausedAt, since, w)
	}
	if !s.web.Paused(0) {
		t.Error("the HPA is not paused, so the fault missed the restoring write")
	}

	s.web.Annotate(blue, "handover.dev/progress-deadline", "10m")
	refused.Remove()
	// Tries have backed off by now, so do as the stall says.
	handover.AwaitStatus(s.web, "to go on", func(w status.Workload) bool {
		if w.Stall != nil {
			handover.Do("continue", "web")
		}
		return s.restsOn(green)(w)
	})
	s.finish(handover)
	handover.AwaitNoMetric(pauseStart)
}
