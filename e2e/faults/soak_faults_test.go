//go:build e2e && soak

package faults

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

const (
	strikesPerRound = 3
	// fewestWrites is what the three layouts take together when nothing goes wrong, less a margin.
	fewestWrites = 24
)

// fault is something that befalls a copy while one of its writes is held in the proxy.
type fault struct {
	name string
	// copies is how many the stage must have, or 0 for any number.
	copies int
	// fatal says that the process ends, so the write or its answer is dropped.
	fatal bool
	// begin returns a function that ends the fault, and says whether it had an effect.
	begin func(*stage, *scenario.Coordinator) (end func() bool)
}

var faults = []fault{
	{name: "kill -9", copies: 1, fatal: true, begin: atOnce(func(_ *stage, c *scenario.Coordinator) { c.Restart() })},
	{name: "kill -9, store lost", copies: 1, fatal: true, begin: atOnce((*stage).loseStore)},
	{name: "kill -9, store cut short", copies: 1, fatal: true, begin: atOnce((*stage).cutStore)},
	{name: "leader killed", copies: 2, fatal: true, begin: atOnce(func(_ *stage, c *scenario.Coordinator) { c.Restart() })},
	{name: "leader killed, store lost", copies: 2, fatal: true, begin: atOnce((*stage).loseStore)},
	{name: "leader shut down", copies: 2, fatal: true, begin: atOnce((*stage).shutDown)},
	{name: "leader frozen until replaced", copies: 2, begin: atOnce((*stage).freeze)},
	{name: "HPA edited", begin: atOnce((*stage).editHPA)},
	{name: "API server away", begin: atOnce((*stage).goAway)},
	{name: "API server slow", begin: spoil(20, proxy.Verb("get", "list", "patch"), proxy.Slow(300*time.Millisecond))},
	{name: "API server throttling", begin: spoil(4, proxy.WorkloadWrites, proxy.Throttle())},
	{name: "conflicts", begin: spoil(4, proxy.WorkloadWrites, proxy.Conflict())},
	{name: "answers lost", begin: spoil(4, proxy.WorkloadWrites, proxy.LoseAnswer())},
	{name: "writes made, and answered with an error", begin: spoil(4, proxy.WorkloadWrites, failAfterwards)},
	{name: "watches expired", begin: func(_ *stage, c *scenario.Coordinator) func() bool {
		expired := c.Proxy.ExpireWatches(proxy.All)
		return func() bool { return expired > 0 }
	}},
	{name: "cache lagging", begin: func(_ *stage, c *scenario.Coordinator) func() bool {
		release := c.Proxy.LagWatches(proxy.All, 500*time.Millisecond)
		return func() bool { release(); return true }
	}},
}

func atOnce(strike func(*stage, *scenario.Coordinator)) func(*stage, *scenario.Coordinator) func() bool {
	return func(st *stage, c *scenario.Coordinator) func() bool {
		strike(st, c)
		return func() bool { return true }
	}
}

func spoil(requests int, match proxy.Match, how proxy.Fault) func(*stage, *scenario.Coordinator) func() bool {
	return func(_ *stage, c *scenario.Coordinator) func() bool {
		injection := c.Proxy.Inject(proxy.First(requests, match), how)
		return func() bool { injection.Remove(); return injection.Hits() > 0 }
	}
}

func (st *stage) loseStore(c *scenario.Coordinator) {
	c.LoseStore()
	st.storeWasLost = true
	c.Restart()
}

func (st *stage) cutStore(c *scenario.Coordinator) {
	c.Kill()
	st.Must(os.Truncate(storeFile(c), int64(3*os.Getpagesize())))
	st.storeWasLost = true
	c.Start()
	c.AwaitMetric(1, "handover_store_set_aside_total")
}

func (st *stage) shutDown(c *scenario.Coordinator) {
	c.Stop()
	c.Start()
}

func (st *stage) freeze(c *scenario.Coordinator) {
	st.Must(c.Process().Signal(syscall.SIGSTOP))
	st.copies[1-slices.Index(st.copies, c)].AwaitMetric(1, "handover_leader")
	st.Must(c.Process().Signal(syscall.SIGCONT))
	c.AwaitMetric(0, "handover_leader")
}

func (st *stage) editHPA(*scenario.Coordinator) {
	pair := st.autoscaled()
	i := st.random.IntN(len(pair.HPAs))
	pair.PatchHPA(i, fmt.Sprintf(`{"spec":{"maxReplicas":%d}}`, pair.HPAs[i].Spec.MaxReplicas+1))
}

func (st *stage) goAway(c *scenario.Coordinator) {
	before, _ := c.Metric("handover_queue_retries_total")
	c.Proxy.Away()
	st.Await("passes to fail", func() bool {
		retries, _ := c.Metric("handover_queue_retries_total")
		return retries >= before+3 || !c.Status().Leader
	})
	st.Must(c.Proxy.Back())
}

// revertFirstPause has GitOps put back the policies of the first HPA of a pair that it sees paused.
// Another fault may hide that write from it. The next one is the resume, whose revert would refill the old slot.
func (st *stage) revertFirstPause(pair *scenario.Pair) (end func() bool) {
	hpas := st.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(st.Namespace)
	isPaused := func(name string) bool {
		hpa, err := hpas.Get(st.Ctx, name, metav1.GetOptions{})
		return err == nil && scenario.IsPaused(hpa)
	}
	var tried atomic.Bool
	result := make(chan error, 1)
	return st.injectAll(proxy.And(proxy.Writes, proxy.Resource("horizontalpodautoscalers")), func(*scenario.Coordinator) proxy.Fault {
		return proxy.After(func(r proxy.Request, code int) proxy.Verdict {
			if (r.Name == pair.Name || slices.Contains(pair.Slots[:], r.Name)) && code == http.StatusOK && isPaused(r.Name) && !tried.Swap(true) {
				patch := []byte(`{"spec":{"behavior":{"scaleUp":{"selectPolicy":"Max"},"scaleDown":{"selectPolicy":"Max"}}}}`)
				_, err := hpas.Patch(st.Ctx, r.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "gitops"})
				result <- err
			}
			return proxy.Pass
		})
	}, func() bool {
		if tried.Load() {
			st.Must(<-result)
		}
		return tried.Load()
	})
}

// injectAll puts a fault before each copy. Its result removes them, and then calls struck.
func (st *stage) injectAll(match proxy.Match, faultFor func(*scenario.Coordinator) proxy.Fault, struck func() bool) (end func() bool) {
	var injections []*proxy.Injection
	for _, c := range st.copies {
		injections = append(injections, c.Proxy.Inject(match, faultFor(c)))
	}
	return func() bool {
		for _, injection := range injections {
			injection.Remove()
		}
		return struck()
	}
}

// strike is a fault that waits for one write of a round.
type strike struct {
	fault fault
	write int
	after bool

	// caught gets the copy whose write is held, and verdict lets that write go.
	caught  chan *scenario.Coordinator
	verdict chan proxy.Verdict
	disarm  func() bool
}

func (s *strike) String() string {
	if s.after {
		return fmt.Sprintf("%s after write %d", s.fault.name, s.write)
	}
	return fmt.Sprintf("%s before write %d", s.fault.name, s.write)
}

// planStrikes arms a round's strikes, in the order of their writes.
func (st *stage) planStrikes() []*strike {
	fitting := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.copies != 0 && f.copies != len(st.copies) })
	ofProcess := slices.DeleteFunc(slices.Clone(fitting), func(f fault) bool { return f.copies == 0 })
	// Each round has at least one fault of the process, as those are the harshest.
	chosen := []fault{ofProcess[st.random.IntN(len(ofProcess))]}
	for len(chosen) < strikesPerRound {
		chosen = append(chosen, fitting[st.random.IntN(len(fitting))])
	}
	var strikes []*strike
	for i, write := range st.random.Perm(fewestWrites)[:strikesPerRound] {
		strikes = append(strikes, &strike{
			fault: chosen[i], write: write + 1, after: st.random.IntN(2) == 0,
			caught: make(chan *scenario.Coordinator, 1), verdict: make(chan proxy.Verdict, 1),
		})
	}
	slices.SortFunc(strikes, func(a, b *strike) int { return a.write - b.write })
	// The last is injected first, so that it also counts the writes that earlier ones drop.
	for _, s := range slices.Backward(strikes) {
		st.arm(s)
	}
	return strikes
}

func (st *stage) arm(s *strike) {
	s.disarm = st.injectAll(proxy.Nth(s.write, proxy.WorkloadWrites), func(c *scenario.Coordinator) proxy.Fault {
		hold := func(proxy.Request) proxy.Verdict {
			s.caught <- c
			select {
			case verdict := <-s.verdict:
				return verdict
			case <-st.Context().Done():
				return proxy.Drop
			}
		}
		return func(w http.ResponseWriter, r *http.Request, request proxy.Request, next http.Handler) {
			if !s.after {
				proxy.Before(hold)(w, r, request, next)
				return
			}
			// Another fault may hang up on the write, and this one must strike all the same.
			held := false
			defer func() {
				if !held {
					hold(request)
				}
			}()
			proxy.After(func(proxy.Request, int) proxy.Verdict { held = true; return hold(request) })(w, r, request, next)
		}
	}, func() bool { return true })
}

// await waits for a strike's write, and begins its fault.
func (st *stage) await(s *strike, to scenario.Slot) (end func() bool) {
	st.Helper()
	st.Await(s.String(), func() bool {
		for _, story := range st.stories {
			st.rests(story, to)
		}
		return len(s.caught) > 0
	})
	c := <-s.caught
	s.disarm()
	if !s.fault.fatal && !c.Status().Leader {
		// An earlier fault has cost it the Lease since.
		c = st.leader()
	}
	end = s.fault.begin(st, c)
	if s.fault.fatal {
		s.verdict <- proxy.Drop
	} else {
		s.verdict <- proxy.Pass
	}
	return end
}
