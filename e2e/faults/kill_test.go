//go:build e2e

package faults

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"sync"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

// mostLives is far more than a handover needs, so reaching it means going round in circles.
const mostLives = 100

// reviveUntilDone calls revive after each death, until the workload rests on green. It returns the
// number of deaths.
func (s *story) reviveUntilDone(c *scenario.Coordinator, storeIsLost bool, revive func()) (deaths int) {
	s.Helper()
	switched := false
	for ; deaths < mostLives; deaths++ {
		done := false
		s.Await("a kill, or the end of the handover", func() bool {
			w, seen := s.glance(c)
			if seen && storeIsLost && !switched && asksForSwitch(w) {
				s.switchTo(green)
				switched = true
			}
			done = seen && s.restsOn(green)(w)
			return done || !c.Running()
		})
		if done {
			return deaths
		}
		if err := c.Process().Wait(); err == nil || err.Error() != "signal: killed" {
			s.Fatalf("it ended by itself: %v", err)
		}
		if storeIsLost {
			c.LoseStore()
		}
		revive()
	}
	s.Fatalf("the handover is not over after %d kills", deaths)
	return deaths
}

// killer kills a copy at its writes to the cluster.
type killer struct {
	// mu is also held over each start, so that a kill never meets the process before.
	mu   sync.Mutex
	copy *scenario.Coordinator
	// covered lists the writes that reached the API server with a kill right before or after.
	covered []string
	// doomed is the write that the last process died before.
	doomed string
	kills  int
}

// before lets a write through only if the last process died on the point of making it.
func (k *killer) before() proxy.Fault {
	return proxy.Before(func(r proxy.Request) proxy.Verdict {
		k.mu.Lock()
		defer k.mu.Unlock()
		if r.String() == k.doomed {
			k.covered, k.doomed = append(k.covered, r.String()), ""
			return proxy.Pass
		}
		k.doomed = r.String()
		k.kills++
		k.copy.Kill()
		return proxy.Drop
	})
}

func (k *killer) after() proxy.Fault {
	return proxy.After(func(r proxy.Request, _ int) proxy.Verdict {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.covered = append(k.covered, r.String())
		k.kills++
		k.copy.Kill()
		return proxy.Drop
	})
}

func (k *killer) revive() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.copy.Launch()
}

func TestKilledAtEveryWriteToTheCluster(t *testing.T) {
	t.Parallel()
	for when, fault := range map[string]func(*killer) proxy.Fault{"before": (*killer).before, "after": (*killer).after} {
		for store, lost := range map[string]bool{"store kept": false, "store lost": true} {
			for _, layout := range layouts {
				t.Run(path.Join(when, store, string(layout)), func(t *testing.T) {
					t.Parallel()
					s := newStory(t, layout)
					k := &killer{copy: s.run(scenario.RunOptions{})}
					k.copy.Proxy.Inject(proxy.WorkloadWrites, fault(k))

					s.web.Release(green, "shop:2")
					deaths := s.reviveUntilDone(k.copy, lost, k.revive)
					history := s.holds(k.copy, green, "shop:2")
					s.savedTheOriginal(history, blue)

					var audited []string
					for _, w := range workloadWrites(history) {
						audited = append(audited, proxy.Request{Verb: w.Verb, Namespace: w.Namespace, Resource: w.Resource, Name: w.Name, Subresource: w.Subresource}.String())
					}
					k.mu.Lock()
					defer k.mu.Unlock()
					if !slices.Equal(audited, k.covered) || deaths != k.kills {
						t.Errorf("%d kills and %d deaths covered\n%q\nbut the API server saw\n%q", k.kills, deaths, k.covered, audited)
					}
					t.Logf("%d writes, %d kills", len(audited), deaths)
				})
			}
		}
	}
}

// The failpoint counts the moments before and after each commit of a process.
const (
	beforeFirstCommit  = 1
	afterFirstCommit   = 2
	beforeSecondCommit = 3
)

func launchToDieAt(c *scenario.Coordinator, moment int) {
	c.Env = []string{fmt.Sprintf("HANDOVER_FAIL_STORE_WRITE=%d", moment)}
	c.Launch()
}

func TestKilledAtEveryWriteToTheStore(t *testing.T) {
	t.Parallel()
	scenario.EachLayout(t, func(t *testing.T, layout scenario.Layout) {
		s := newStory(t, layout)
		handover := s.run(scenario.RunOptions{})
		writes := handover.Proxy.Inject(proxy.WorkloadWrites, count())
		handover.Kill()
		s.web.Release(green, "shop:2")

		// Processes die in turn before and after their first commit. Until the cluster has
		// the plan, each process stores a new one, so one has to outlive that commit.
		moment := beforeFirstCommit
		launchToDieAt(handover, moment)
		deaths := s.reviveUntilDone(handover, false, func() {
			if moment++; moment > beforeSecondCommit || moment > afterFirstCommit && writes.Hits() > 0 {
				moment = beforeFirstCommit
			}
			launchToDieAt(handover, moment)
		})
		if commits := s.gauge(handover, "handover_store_commit_duration_seconds_count"); commits > 0 {
			t.Errorf("the last process made %v commits unharmed", commits)
		}
		s.storedEveryPhase(handover)
		s.savedTheOriginal(s.holds(handover, green, "shop:2"), blue)
		t.Logf("%d kills", deaths)
	}, scenario.NoHPA)
}

// storedEveryPhase checks that the stored history has no gap, and ends with a whole handover.
func (s *story) storedEveryPhase(c *scenario.Coordinator) {
	s.Helper()
	var history status.History
	_, body := c.Get(path.Join("/api/v1/workloads", s.Namespace, s.web.Name, "history"))
	s.Must(json.Unmarshal([]byte(body), &history))
	phases := []machine.Phase{machine.Steady}
	for _, transition := range history.Transitions {
		if transition.From != phases[len(phases)-1] {
			s.Errorf("the history has a gap before %+v", transition)
		}
		phases = append(phases, transition.To)
	}
	whole := []machine.Phase{machine.Pausing, machine.Transferring, machine.Resuming, machine.Draining, machine.Settling, machine.Steady}
	if !slices.Equal(phases[max(0, len(phases)-len(whole)):], whole) {
		s.Errorf("the stored phases are %v", phases)
	}
}

func TestKilledAtEveryWriteToAStoreThatIsThenLost(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(scenario.RunOptions{})
	writes := handover.Proxy.Inject(proxy.WorkloadWrites, count())
	handover.Kill()
	s.web.Release(green, "shop:2")

	// With no store, a process starts from the cluster alone. So each lives one moment longer
	// than the last, until one changes the cluster and the count starts again.
	moment, written := beforeFirstCommit, 0
	launchToDieAt(handover, moment)
	deaths := s.reviveUntilDone(handover, true, func() {
		moment++
		if hits := writes.Hits(); hits > written {
			moment, written = beforeFirstCommit, hits
		}
		launchToDieAt(handover, moment)
	})
	if written != writes.Hits() {
		t.Errorf("no kill followed the last %d writes to the cluster", writes.Hits()-written)
	}
	s.savedTheOriginal(s.holds(handover, green, "shop:2"), blue)
	t.Logf("%d writes, %d kills", written, deaths)
}
