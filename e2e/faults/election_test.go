//go:build e2e

package faults

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/clients/election"
)

// elected has a Lease that is short enough to wait for, and long enough for a busy machine to keep.
func elected() scenario.RunOptions {
	return scenario.RunOptions{Elect: true, Flags: []string{"--leader-elect-lease-duration", "8s"}}
}

// standby starts a second copy behind a proxy of its own.
func (s *story) standby() *scenario.Coordinator {
	s.Helper()
	options := elected()
	options.Proxy = s.Proxy()
	c := s.Run(options)
	s.awaitLooksAtLease(c)
	return c
}

// awaitLooksAtLease lets time pass as a standby counts it. A standby shows nothing of what it has seen.
func (s *story) awaitLooksAtLease(c *scenario.Coordinator) {
	s.Helper()
	looks := c.Proxy.Inject(proxy.And(proxy.Verb("get"), proxy.Resource("leases")), count())
	defer looks.Remove()
	s.Await("the standby to look at the Lease twice", func() bool { return looks.Hits() >= 2 })
}

// holder is the address of the copy that holds the Lease, or empty.
func (s *story) holder() string {
	s.Helper()
	lease, err := s.Plane.Client.CoordinationV1().Leases(s.Namespace).Get(s.Ctx, "handover", metav1.GetOptions{})
	s.Must(err)
	if lease.Spec.HolderIdentity == nil {
		return ""
	}
	return election.ParseHolder(*lease.Spec.HolderIdentity).Address
}

// standsBy checks that a copy is ready, and speaks for no workload.
func (s *story) standsBy(c *scenario.Coordinator) {
	s.Helper()
	if code, body := c.Get("/readyz"); code != http.StatusOK {
		s.Errorf("the standby's /readyz answers %d %s", code, body)
	}
	s.showsNothing(c)
}

func (s *story) showsNothing(c *scenario.Coordinator) {
	s.Helper()
	if list := c.Status(); list.Leader || len(list.Workloads) > 0 || s.gauge(c, "handover_leader") != 0 {
		s.Errorf("the standby shows %+v", list)
	}
	if scrape := c.Scrape(); strings.Contains(scrape, "handover_workload_") || strings.Contains(scrape, "handover_finding") {
		s.Errorf("the standby exports series of workloads:\n%s", scrape)
	}
}

func unavailable() proxy.Fault {
	return proxy.Fail(http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable)
}

// hang answers no request until the test ends or the caller gives up.
func hang() proxy.Fault { return proxy.Slow(10 * patience) }

func TestAStandbyIsWarmAndSilent(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	leader := s.run(elected())
	options := elected()
	options.Proxy = s.Proxy()
	writes := options.Proxy.Inject(proxy.Writes, count())
	standby := s.Run(options)

	s.midway(leader)
	s.awaitLooksAtLease(standby)
	s.standsBy(standby)
	s.finish(leader)
	s.standsBy(standby)
	standby.Stop()
	if writes.Hits() > 0 {
		t.Errorf("the standby made %d writes", writes.Hits())
	}
	if holder := s.holder(); holder != leader.Address {
		t.Errorf("the standby has left, and the Lease is with %q", holder)
	}
}

func TestALeaderThatShutsDownHandsTheLeaseOn(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.HPAPerSlot)
	// No test waits for this Lease to expire.
	leader := s.run(scenario.RunOptions{Elect: true, Flags: []string{"--leader-elect-lease-duration", "1h"}})
	standby := s.standby()
	before := s.midway(leader)

	leader.Stop()
	if after := s.awaitMidway(standby); !after.Handover.Started.Equal(before.Handover.Started) {
		t.Errorf("the standby has %+v in place of %+v", after.Handover, before.Handover)
	}
	s.savedTheOriginal(s.finish(standby), blue)
}

func TestAStandbyWithAnEmptyStoreTakesOverFromAKilledLeader(t *testing.T) {
	t.Parallel()
	scenario.EachLayout(t, func(t *testing.T, layout scenario.Layout) {
		s := newStory(t, layout)
		leader := s.run(elected())
		s.midway(leader)
		standby := s.Run(elected())

		leader.Kill()
		s.awaitMidway(standby)
		s.savedTheOriginal(s.finish(standby), blue)
	}, scenario.NoHPA)
}

func TestAReleaseWhileNobodyLeadsIsNotMissed(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	leader := s.run(elected())
	standby := s.standby()
	barred := standby.Proxy.Inject(proxy.And(proxy.Writes, proxy.Resource("leases")), unavailable())

	leader.Stop()
	s.web.Release(green, "shop:2")
	s.web.AwaitCounts(replicas, 0)
	s.awaitLooksAtLease(standby)
	if holder := s.holder(); holder != "" || barred.Hits() == 0 {
		t.Fatalf("the Lease is with %q, after %d tries of the standby", holder, barred.Hits())
	}
	s.web.Untouched(s.mark)

	barred.Remove()
	s.finish(standby)
}

func TestAnElectedCopyKilledBeforeItsFirstWriteRemembersTheRelease(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover := s.run(elected())
	handover.Proxy.Inject(proxy.First(1, proxy.WorkloadWrites), proxy.Before(func(proxy.Request) proxy.Verdict {
		handover.Kill()
		return proxy.Drop
	}))

	s.web.Release(green, "shop:2")
	s.Await("the kill", func() bool { return !handover.Running() })
	handover.Start()
	s.finish(handover)
}

func TestALeaderThatWasFrozenWritesNoMore(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	leader := s.run(elected())
	standby := s.standby()
	// The standby leaves the work undone, so that the old leader wakes with writes to make.
	idle := standby.Proxy.Inject(proxy.WorkloadWrites, unavailable())
	frozen := make(chan error, 1)
	leader.Proxy.Inject(proxy.First(1, proxy.WorkloadWrites), proxy.After(func(proxy.Request, int) proxy.Verdict {
		frozen <- leader.Process().Signal(syscall.SIGSTOP)
		return proxy.Pass
	}))

	s.web.Release(green, "shop:2")
	s.Await("the leader to be frozen", func() bool { return len(frozen) > 0 })
	s.Must(<-frozen)
	s.Await("the standby to take over", func() bool { return idle.Hits() > 0 })

	// Nor can it learn from the Lease that it has lost it: only its clock can tell.
	deaf := leader.Proxy.Inject(proxy.Resource("leases"), hang())
	writes := leader.Proxy.Inject(proxy.WorkloadWrites, count())
	s.Must(leader.Process().Signal(syscall.SIGCONT))
	leader.AwaitLog("no longer leading")
	deaf.Remove()
	idle.Remove()

	s.savedTheOriginal(s.finish(standby), blue)
	s.standsBy(leader)
	if holder := s.holder(); writes.Hits() > 0 || holder != standby.Address {
		t.Errorf("the old leader made %d writes after it woke, and the Lease is with %q", writes.Hits(), holder)
	}
}

func TestALeaderLeavesALeaseAloneThatIsNoLongerItsOwn(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	// Its second renewal is 8 minutes away, so it learns of its successor only as it lets go.
	leader := s.run(scenario.RunOptions{Elect: true, Flags: []string{"--leader-elect-lease-duration", "1h"}})
	s.Await("its first renewal", func() bool {
		return slices.ContainsFunc(s.web.Since(checks.Mark{}).Writes, func(w plane.Write) bool { return w.Resource == "leases" && w.Verb == "update" })
	})
	_, err := s.Plane.Client.CoordinationV1().Leases(s.Namespace).
		Patch(s.Ctx, "handover", types.MergePatchType, []byte(`{"spec":{"holderIdentity":"successor_a?listen=127.0.0.1:1"}}`), metav1.PatchOptions{})
	s.Must(err)

	leader.Stop()
	if holder := s.holder(); holder != "127.0.0.1:1" {
		t.Errorf("the Lease is with %q", holder)
	}
}

func TestALeaderCutOffFromItsLeaseStopsBeforeTheStandbyStarts(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	leader := s.run(elected())
	standby := s.standby()
	// Its writes fail, so it goes on trying for as long as it believes that it may.
	tries := leader.Proxy.Inject(proxy.WorkloadWrites, unavailable())
	s.web.Release(green, "shop:2")
	s.Await("the leader to try a write", func() bool { return tries.Hits() > 0 })

	claimed, claim := context.WithCancel(t.Context())
	defer claim()
	standby.Proxy.Inject(proxy.And(proxy.Writes, proxy.Resource("leases")), proxy.Before(func(proxy.Request) proxy.Verdict {
		claim()
		return proxy.Pass
	}))
	cut := leader.Proxy.Inject(proxy.Resource("leases"), hang())
	s.Await("the standby to claim the Lease", func() bool { return claimed.Err() != nil })
	late := leader.Proxy.Inject(proxy.And(proxy.Writes, proxy.Resource("events")), count())
	before := tries.Hits()

	s.finish(standby)
	s.standsBy(leader)
	if cut.Hits() == 0 || late.Hits() > 0 || tries.Hits() > before {
		t.Errorf("after %d lost renewals, the old leader tried %d more writes", cut.Hits(), late.Hits()+tries.Hits()-before)
	}

	cut.Remove()
	tries.Remove()
	standby.Stop()
	leader.AwaitStatus(s.web, "to be with the first copy again", s.restsOn(green))
	s.holds(leader, green, "shop:2")
}
