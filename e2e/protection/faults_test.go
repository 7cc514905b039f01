//go:build e2e

package protection

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"sync"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

func TestKilledAtEveryWriteOfAProtection(t *testing.T) {
	t.Parallel()
	for when, before := range map[string]bool{"before": true, "after": false} {
		for store, lost := range map[string]bool{"store kept": false, "store lost": true} {
			t.Run(path.Join(when, store), func(t *testing.T) {
				t.Parallel()
				s := stage(t, scenario.AppOptions{})
				s.run(scenario.RunOptions{Proxy: s.Proxy()})
				kills := s.killAtEveryWrite(before, lost)
				s.midway("shop:2")
				s.doubleTheLoad()
				if writes := s.finish(doubled, "shop:2"); writes > mostWrites || kills() < writes {
					t.Errorf("%d writes, and %d kills", writes, kills())
				}
			})
		}
	}
}

func TestKilledAtEachWriteOfAProtectionToTheStore(t *testing.T) {
	t.Parallel()
	s := stage(t, scenario.AppOptions{})
	s.handover = s.Coordinator(scenario.RunOptions{})
	// The failpoint counts the moments before and after each commit of a process. Each round of
	// processes dies at the first moments in turn, and goes one further, so that some get on.
	moment, furthest, deaths := 0, 2, 0
	launch := func() {
		if moment++; moment > furthest {
			moment, furthest = 1, furthest+1
		}
		s.handover.Env = []string{fmt.Sprint("HANDOVER_FAIL_STORE_WRITE=", moment)}
		s.handover.Launch()
	}
	launch()
	s.revive = func() {
		if s.wasKilled() {
			deaths++
			launch()
		}
	}
	s.spare = s.restart
	s.midway("shop:2")
	s.doubleTheLoad()
	if writes := s.finish(doubled, "shop:2"); writes > mostWrites || deaths < writes {
		t.Errorf("%d writes, and %d kills", writes, deaths)
	}
	t.Logf("%d kills", deaths)
}

// wasKilled says whether the copy is dead, and fails if it ended by itself.
func (s *story) wasKilled() bool {
	s.Helper()
	if s.handover.Running() {
		return false
	}
	if err := s.handover.Process().Wait(); err == nil || err.Error() != "signal: killed" {
		s.Fatalf("it ended by itself: %v", err)
	}
	return true
}

// restart leaves a copy that no failpoint kills.
func (s *story) restart() {
	s.Helper()
	s.handover.Env = nil
	s.handover.Restart()
}

// killAtEveryWrite kills the copy right after each write, or right before, and then lets the next process make it.
func (s *story) killAtEveryWrite(before, storeIsLost bool) (kills func() int) {
	// mu is also held over each start, so that a kill never meets the process before.
	var mu sync.Mutex
	count, spared, over := 0, false, false
	kill := func() proxy.Verdict {
		mu.Lock()
		defer mu.Unlock()
		if spared {
			spared = false
			return proxy.Pass
		}
		// The test can see the last write, and go on, before its answer has come by here.
		if count, spared = count+1, before; !over {
			s.handover.Kill()
		}
		return proxy.Drop
	}
	fault := proxy.After(func(proxy.Request, int) proxy.Verdict { return kill() })
	if before {
		fault = proxy.Before(func(proxy.Request) proxy.Verdict { return kill() })
	}
	s.handover.Proxy.Inject(proxy.WorkloadWrites, fault)
	s.revive = func() {
		mu.Lock()
		defer mu.Unlock()
		if !s.wasKilled() {
			return
		}
		if storeIsLost {
			s.handover.LoseStore()
		}
		s.handover.Launch()
	}
	s.spare = func() {
		mu.Lock()
		over = true
		mu.Unlock()
		s.restart()
	}
	return func() int {
		mu.Lock()
		defer mu.Unlock()
		return count
	}
}

func TestAStandbyTakesOverAProtection(t *testing.T) {
	t.Parallel()
	elected := scenario.RunOptions{Elect: true, Flags: []string{"--leader-elect-lease-duration", "8s"}}
	s := stage(t, scenario.AppOptions{}).run(elected)
	standby := s.Run(elected)
	s.midway("shop:2")
	s.handover.Kill()
	s.handover = standby
	s.doubleTheLoad()
	s.finishInFewWrites(doubled, "shop:2")
}

func TestTheWarmUpCountsFromTheNewestPodOfLaterReleases(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.AppOptions{})
	s.midway("shop:2")
	s.Await("the first release to have pods", func() bool { return s.web.Now().Pods() > replicas })
	s.web.Release("shop:3")
	s.proceed()
	s.web.AwaitRolledOut(replicas)
	// Shortly before the hold would end.
	s.AwaitSyncs(2)
	s.midway("shop:4")
	s.finish(replicas, "shop:2", "shop:3", "shop:4")
}

func TestAnEditOfTheHPAInMidRolloutStays(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.AppOptions{})
	s.midway("shop:2")
	s.doubleTheLoad()
	s.web.PatchHPA(0, `{"spec":{"minReplicas":3,"maxReplicas":30}}`)
	s.finish(doubled, "shop:2")
}

func TestADeletedTargetGivesItsHPABack(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.AppOptions{HPAAnnotations: scenario.Protect(warmUp)})
	s.midway("shop:2")
	s.doubleTheLoad()
	s.Must(s.deleteTarget())
	s.awaitGivenBack()
	s.web.Holds(s.mark, "shop:2")
}

func TestSelfHealOfAProtectedHPA(t *testing.T) {
	t.Parallel()
	heal := func(t *testing.T, times int) (*story, *actors.Reverter) {
		t.Helper()
		s := newStory(t, scenario.AppOptions{})
		reverter, err := actors.RevertHPA(s.Ctx, s.Plane, s.Namespace, s.web.Name, actors.RevertOptions{Times: times})
		s.Must(err)
		s.Node.SetDelays(s.Namespace, untilSeen, podDelay)
		s.web.Release("shop:2")
		return s, reverter
	}
	t.Run("is answered", func(t *testing.T) {
		t.Parallel()
		s, reverter := heal(t, 1)
		s.Await("a second freeze", func() bool { return reverter.Reverts() == 1 && s.web.Frozen() })
		s.AwaitEvent("WriteUndone", "")
		s.finishInFewWrites(replicas, "shop:2")
	})
	t.Run("is not fought for ever", func(t *testing.T) {
		t.Parallel()
		s, _ := heal(t, 0)
		scenario.MustContain(t, s.handover.AwaitStall(s.web.Pair, machine.PauseReverted).Next, "/spec/behavior")
		s.awaitGivenBack()
		rest := s.web.Mark()
		s.AwaitSyncs(3)
		s.web.Untouched(rest)
		s.scalesAgain("shop:2")
	})
}

func TestRestoreEndsAProtection(t *testing.T) {
	t.Parallel()
	for name, killed := range map[string]bool{"with no coordinator": true, "beside a coordinator": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStory(t, scenario.AppOptions{})
			s.midway("shop:2")
			s.doubleTheLoad()
			if killed {
				s.handover.Kill()
			}
			scenario.MustExit(t, s.CLI("restore"), 0, "web")
			if !killed {
				s.handover.AwaitStall(s.web.Pair, machine.PauseReverted)
			}
			s.web.Holds(s.mark, "shop:2")
			s.scalesAgain("shop:2")
		})
	}
}

func TestAResumeThatSeesNoCoordinatorLeavesAProtectionOn(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.AppOptions{})
	tenant := *s.Scenario
	tenant.User = plane.Unprivileged("tenant-" + s.Namespace)
	tenant.Grant(rbacv1.PolicyRule{APIGroups: []string{"autoscaling"}, Resources: []string{"horizontalpodautoscalers"}, Verbs: []string{"patch", "get", "list"}})
	s.midway("shop:2")
	s.handover.Do("pause", "hpa/web")
	s.handover.AwaitPhase(s.web.Pair, machine.Paused)

	resumed := s.Exec([]string{"KUBECONFIG=" + s.Kubeconfig(tenant.User, "")}, "resume", "hpa/web")
	scenario.MustExit(t, resumed, 0, "stays held for a rollout", "handover restore web -n "+s.Namespace)
	s.handover.AwaitPhase(s.web.Pair, machine.Protecting)
	s.finish(replicas, "shop:2")
}

func TestABugInAProtectionIsToldAndGivesTheHPABack(t *testing.T) {
	t.Parallel()
	bug := filepath.Join(t.TempDir(), "bug")
	s := stage(t, scenario.AppOptions{}).run(scenario.RunOptions{Env: []string{"HANDOVER_FAIL_DECIDE=" + bug}})
	s.midway("shop:2")
	s.Must(os.WriteFile(bug, []byte(s.web.Name), 0o600))
	s.setDeadline("1h")
	s.handover.AwaitStall(s.web.Pair, "InternalError")
	s.AwaitEvent("ProtectionStalled", "an injected bug")
	s.awaitGivenBack()
	s.web.Holds(s.mark, "shop:2")
}
