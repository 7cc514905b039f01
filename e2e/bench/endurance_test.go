//go:build e2e

package bench

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// BenchmarkEndurance has one process do 10,000 handovers against a simulated
// API, and compares it after the first 3,000 and after all. By then each
// workload's history and the cache of Events are as long as they get.
func BenchmarkEndurance(b *testing.B) {
	const workloads, early, all = 20, 3000, 10000
	s := scenario.Alone(b, plane.Options{})
	s.Patience = 10 * time.Minute
	s.Plane.StopControllers()
	api := newSimulatedAPI(s.Namespace, workloads)
	server := httptest.NewServer(api)
	defer server.Close()
	defer server.CloseClientConnections()
	handover := s.Run(scenario.RunOptions{Config: byInstance, Flags: []string{"--server", server.URL, "--log-level", "info", "--kube-api-qps", "10000"}})
	s.Await("the workloads", func() bool { return len(handover.Status().Workloads) == workloads })

	figures, done := map[string]float64{}, 0
	for _, upTo := range []int{early, all} {
		for ; done < upTo; done += workloads {
			api.release(fmt.Sprint("shop:", done+2))
			for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
				if !api.atRest() {
					continue
				}
				if ended, _ := handover.Metric("handover_handovers_total", `outcome="`+string(record.Completed)+`"`); int(ended) == done+workloads {
					break
				} else if time.Now().After(deadline) {
					b.Fatalf("%v of %d handovers have ended", ended, done+workloads)
				}
			}
		}
		s.Await("the pod watches to end", func() bool { return api.podWatches.Load() == 0 })
		suffix := fmt.Sprint("-at-", upTo)
		figures["goroutines"+suffix], _ = handover.Metric("go_goroutines")
		size, _ := handover.Metric("handover_store_size_bytes")
		_, text := handover.Get("/metrics")
		figures["KiB-store"+suffix], figures["series"+suffix] = size/1024, float64(strings.Count(text, "\nhandover_"))
		figures["MiB"+suffix] = memory(b, handover.Process(), "VmRSS")
	}
	handover.Stop()
	report(b, figures)
}
