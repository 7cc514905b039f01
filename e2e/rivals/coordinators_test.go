//go:build e2e

package rivals

import (
	"net/http"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// Neither pair of coordinators has an election, or can see the other's Lease.
func TestOfTwoCoordinatorsThatBeginAtOnceOneActs(t *testing.T) {
	t.Parallel()
	for name, otherName := range map[string]string{"two names": "other", "one name": "handover"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachLayout(t, func(t *testing.T, layout scenario.Layout) {
				ground := scenario.New(t)
				blind := ground.Proxy()
				blind.Inject(proxy.And(proxy.Resource("leases"), proxy.Verb("list", "watch")), proxy.Fail(http.StatusForbidden, metav1.StatusReasonForbidden))
				s := watch(ground, ground.Pair(scenario.PairOptions{Layout: layout, Replicas: 3}), scenario.RunOptions{Elect: true, Proxy: blind})
				elsewhere := scenario.On(t, s.Ground).Namespace
				other := s.Run(scenario.RunOptions{Elect: true, Proxy: blind, Flags: []string{"--name", otherName, "--leader-elect-namespace", elsewhere}})
				other.AwaitSeen(s.web)
				s.halfway()

				copies := []*scenario.Coordinator{s.handover, other}
				s.Await("one to act, and the other to say so", func() bool {
					at := slices.IndexFunc(copies, func(c *scenario.Coordinator) bool {
						stall := c.AwaitSeen(s.web).Stall
						return stall != nil && stall.Reason == machine.OtherCoordinator
					})
					s.handover = copies[1-max(at, 0)]
					return at >= 0 && s.handover.AwaitSeen(s.web).Phase == machine.Transferring
				})
				s.Node.SetNeverReady(s.Namespace, nil)
				s.handover.AwaitEnd(s.web, s.mark, green)
				for _, c := range copies {
					c.AwaitPhase(s.web, machine.Steady)
				}
				h := s.web.Since(s.mark)
				s.Must(checks.Capacity(h, 3))
				s.Must(checks.Surge(h, 4))
				writes := slices.DeleteFunc(h.Writes, func(w plane.Write) bool { return !w.Applied() || w.Resource == "events" || w.Resource == "leases" })
				// One coordinator alone makes up to 2N, and five for each HPA.
				if most := 6 + 5*max(len(s.web.HPAs), 1) + 3; len(writes) > most {
					t.Errorf("%d writes, want at most %d:\n%s", len(writes), most, h.Timeline())
				}
			}, scenario.NoHPA)
		})
	}
}
