//go:build e2e

package monitoring

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

const (
	green    = scenario.Green
	deadline = "handover.dev/progress-deadline"
)

func newScenario(t *testing.T) *scenario.Scenario {
	s := scenario.New(t)
	// Waits here include a Lease, Prometheus's discovery and an alert's `for`.
	s.Patience = 3 * time.Minute
	return s
}

func twoCopies(s *scenario.Scenario, pairs ...*scenario.Pair) (leader, standby *scenario.Coordinator) {
	s.Helper()
	leader = s.Run(scenario.RunOptions{Elect: true})
	for _, pair := range pairs {
		leader.AwaitSeen(pair)
	}
	return leader, s.Run(scenario.RunOptions{Elect: true})
}

func TestAHealthyHandoverFiresNothingAndAStallFiresUntilItEnds(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	web := s.Pair(scenario.PairOptions{Name: "web", Replicas: 4})
	cart := s.Pair(scenario.PairOptions{Name: "cart", Replicas: 4, Annotations: map[string]string{deadline: "3s"}})
	leader, standby := twoCopies(s, web, cart)
	// The leader is scraped under two names, which is the overlap of a failover made to last.
	p := startPrometheus(s, quick, pod("a", leader), pod("a-again", leader), pod("b", standby))
	p.awaitData("count(handover_leader) == 3")

	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	mark := web.Mark()
	web.Release(green, "shop:2")
	p.awaitData(`handover_workload_phase{phase="Transferring"}`)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:3"))
	leader.AwaitEnd(web, mark, green)
	p.awaitFreshRules()
	p.expectOnly()

	cart.Release(green, "shop:3")
	p.awaitFiring("HandoverStalled", s.Namespace+"/cart is stalled (PodsNotReady). `handover status cart -n "+s.Namespace)
	// Too few pods for N, but as many as the load needs.
	cart.LoadFor(2)
	p.awaitData(`sum(handover_workload_available_replicas{workload="cart", instance="a"}) < max(handover_workload_required_replicas{workload="cart"})`)
	p.awaitFreshRules()
	if low := p.alerts("HandoverCapacityLow"); len(low) > 0 {
		t.Errorf("a live HPA scaled down, and that set off %+v", low)
	}

	// The dashboards need a finding, and a workload that is under way with its HPA paused.
	idle := s.Pair(scenario.PairOptions{Name: "idle", Replicas: 2, Layout: scenario.NoHPA})
	leader.AwaitSeen(idle)
	idle.Scale(green, 1)
	web.Release(scenario.Blue, "shop:3")
	p.awaitFiring("HandoverFinding", "IdleSlotRunning on Deployment "+s.Namespace+"/idle-green")
	p.awaitDue("HandoverAutoscalingPausedTooLong", "web", 270*time.Second)
	p.awaitDue("HandoverPhaseTooLong", "web", 270*time.Second)
	p.checkDashboards("cart", map[string]float64{
		"Stalled": 1, "Under way": 1, "Autoscaling paused": 1, "Findings": 1, "Workloads": 3, "Leader": 1,
	}, map[string]float64{"Phase": 9, "Stall": 1, "Autoscaling paused": 0, "Available": 2, "Needed": 4})
	p.expectOnly("HandoverStalled", "HandoverFinding")
	if problems, err := promlint.New(strings.NewReader(leader.Scrape())).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v %v", problems, err)
	}

	cart.Annotate(scenario.Blue, deadline, "10m")
	s.Node.SetNeverReady(s.Namespace, nil)
	idle.Scale(green, 0)
	p.awaitClear("HandoverStalled")
	p.awaitClear("HandoverFinding")
}

func TestTheAlertOnAStallLastsThroughARetry(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	web := s.Pair(scenario.PairOptions{Replicas: 2, Annotations: map[string]string{deadline: "10s"}})
	handover := s.Run(scenario.RunOptions{})
	handover.AwaitSeen(web)
	p := startPrometheus(s, quick, pod("a", handover))
	p.awaitFreshRules()
	// An HPA that waits for its metrics cannot confirm a pause, and that stall is retried.
	hold := s.Metrics.Hold(s.Namespace)
	defer hold.Release()
	s.Within(hold.Await)

	web.Release(green, "shop:2")
	first := p.awaitFiring("HandoverStalled", "(PauseUnconfirmed)")
	// By then the stall itself has been gone for longer than stalledKeepFiringFor.
	p.awaitData("count_over_time((handover_workload_retrying and on () absent_over_time(handover_workload_stalled[6s]))[2m:1s])")
	handover.AwaitStatus(web, "to stall again", func(w status.Workload) bool { return w.Stall != nil })
	if again := p.awaitFiring("HandoverStalled", "is stalled"); !again.ActiveAt.Equal(first.ActiveAt) {
		t.Errorf("the alert of %s resolved, and came back at %s", first.ActiveAt, again.ActiveAt)
	}
}

func TestDeathWithAnHPAPausedFiresUntilACopyIsBack(t *testing.T) {
	t.Parallel()
	const down = "HandoverDownWithAutoscalingPaused"
	s := newScenario(t)
	web := s.Pair(scenario.PairOptions{Name: "web", Replicas: 2})
	done := s.Pair(scenario.PairOptions{Name: "done", Replicas: 2})
	leader, standby := twoCopies(s, web, done)
	// Another job's leader must not hide this one's death from rules that, like the plain file's, cover both.
	other := pod("other", s.Run(scenario.RunOptions{Flags: []string{"--dry-run", "--name", "other"}}))
	other.Labels["job"] = "other"
	p := startPrometheus(s, quick+", "+anyJob, pod("a", leader), pod("b", standby))

	// One pause is over before the death, and must not be reported.
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	mark := done.Mark()
	done.Release(green, "shop:2")
	p.awaitData(`workload:handover_pause:last_seen_seconds{workload="done"}`)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:3"))
	web.Release(green, "shop:3")
	leader.AwaitEnd(done, mark, green)
	leader.AwaitPhase(web, machine.Transferring)
	p.awaitFreshRules()

	standby.Kill()
	leader.Kill()
	first := p.awaitFiring(down, s.Namespace+"/web gets no more pods under load")

	p.discover(other)
	p.awaitData(`absent(up{job!="other"}) and on () handover_leader{job="other"} == 1`)
	p.awaitFreshRules()
	if still := p.awaitFiring(down, "/web"); !still.ActiveAt.Equal(first.ActiveAt) {
		t.Errorf("the alert resolved when the targets vanished, and came back at %s", still.ActiveAt)
	}
	p.awaitFiring("HandoverNoLeader", "in the job "+p.job)

	standby.Start()
	p.discover(pod("b", standby))
	p.awaitClear(down)
	s.Node.SetNeverReady(s.Namespace, nil)
	standby.AwaitEnd(web, mark, green)
}

func TestFaultsOfTheStoreTheConfigTheCopiesAndCapacityFire(t *testing.T) {
	t.Parallel()
	s := newScenario(t)
	web := s.Pair(scenario.PairOptions{Replicas: 2})
	dir := s.TempDir()
	config := filepath.Join(dir, "handover.yaml")
	s.Must(os.WriteFile(config, []byte("defaults: {maxSurge: 1}"), 0o600))
	s.Must(os.WriteFile(filepath.Join(dir, "handover.db"), []byte("not a store"), 0o600))
	leader := s.Run(scenario.RunOptions{Elect: true, StateDir: dir, Flags: []string{"--config", config}})
	leader.AwaitSeen(web)
	standby := s.Run(scenario.RunOptions{Elect: true})
	port, err := plane.FreePort()
	s.Must(err)
	// Its state folder is a file.
	sidecar := s.Coordinator(scenario.RunOptions{Elect: true, StateDir: config, Flags: []string{"--sidecar", "--listen", plane.Address(port)}})
	sidecar.Launch()
	sidecar.Address = plane.Address(port)
	sidecar.AwaitLog(`"step":"store"`)
	p := startPrometheus(s, quick, pod("a", leader), pod("b", standby), pod("c", sidecar))
	p.awaitData("count(handover_leader) == 3")

	standby.Kill()
	s.Must(os.WriteFile(config, []byte("defaults: {maxSurg: 1}"), 0o600))
	s.Node.SetNeverReady(s.Namespace, actors.AllPods)
	web.Release(green, "shop:2")
	leader.AwaitPhase(web, machine.Transferring)
	s.Must(s.Plane.Client.CoreV1().Pods(s.Namespace).DeleteCollection(s.Ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))

	p.awaitFiring("HandoverStoreFailing", "a cannot save to its volume, or replaced a damaged state file")
	p.awaitFiring("HandoverConfigFailing", p.job)
	p.awaitFiring("HandoverCapacityLow", "/web is short of available pods by 2")
	p.awaitFiring("HandoverStartBlocked", "c keeps failing at the step store")
	p.awaitFiring("HandoverCopyDown", "b does not answer")
	s.Node.SetNeverReady(s.Namespace, nil)
	p.awaitClear("HandoverCapacityLow")
}
