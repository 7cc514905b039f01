//go:build e2e

package releasing

import (
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

const rollsBack = "defaults: {onStall: rollback}"

func TestPodsWithNoProbeHaveToStayUp(t *testing.T) {
	s := newSite(t)
	s.run("")
	unprobed := func(image, patience string) []string {
		return release(s.Patient(patience), "-f", s.file(strings.Replace(manifest, `"shop:1", readinessProbe: {tcpSocket: {port: 80}}`, image, 1)))
	}
	s.says(0, unprobed("shop:2", "1s"))

	command := s.handover.Begin(append(unprobed("shop:3", "1h"), "web")...)
	command.AwaitLine("has no readiness probe")
	s.Crash("shop:3")
	scenario.MustExit(t, command.End(), 1, "CrashLoop", "handover rollback web")
}

func TestALateCrashIsRolledBack(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]scenario.PairOptions{
		"while it settles":          {Annotations: map[string]string{settle: "1h"}},
		"while it warms up":         {Annotations: map[string]string{"handover.dev/warm-up": "1h"}},
		"with no time to settle":    {},
		"with no autoscaler":        {Layout: scenario.NoHPA},
		"with an HPA for each slot": {Layout: scenario.HPAPerSlot, Annotations: map[string]string{settle: "1h"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &site{Scenario: scenario.New(t)}
			options.Replicas = 4
			s.web = s.Pair(options)
			config, warmsUp := rollsBack, options.Annotations["handover.dev/warm-up"] != ""
			if warmsUp {
				// The old slot is refilled at once, and the release is rejected after a patience.
				config += "\nguards: {patience: 1s}"
			}
			s.run(config)
			command := s.handover.Begin("release", "web", "--image", "shop:2")
			s.Await("green to be full", func() bool { return s.web.Deployment(green).Status.AvailableReplicas == 4 })
			if !warmsUp {
				s.handover.AwaitPhase(s.web, machine.Settling)
			}
			if s.Crash("shop:2"); warmsUp {
				// The pods of the way back would warm up as long.
				s.handover.AwaitStatus(s.web, "to reject the release", func(w status.Workload) bool { return w.Rejected == "green" })
				s.web.Annotate(blue, "handover.dev/warm-up", "0s")
			}
			scenario.MustExit(t, command.End(), 1, "is back on blue", "CrashLoop")
			s.web.AwaitAllOn(blue, 4)
			s.says(2, release("--image", "shop:2"), "this very template was rejected")
		})
	}
}

func TestAReleaseThatCouldBeRolledBackSucceedsOnceItsPodsHaveLasted(t *testing.T) {
	s := newSite(t)
	s.run(rollsBack + "\nguards: {patience: 1s}")
	s.handover.Begin("release", "web", "--image", "shop:2", s.Patient("1h")).AwaitLine("its failure would be rolled back")
	s.says(0, release("--image", "shop:2", s.Patient("1s")), "web is on green")
	s.holds(green, 5, "shop:2")
}

// crashesLate leaves a release on green that has all the replicas, and no pod available.
func (s *site) crashesLate() status.Stall {
	s.Helper()
	s.says(0, release("--image", "shop:2"))
	s.Crash("shop:2")
	return s.handover.AwaitStall(s.web, machine.PodsNotReady)
}

func TestALateCrashShowsTheWayBack(t *testing.T) {
	s := newSite(t)
	s.run("")
	stall := s.crashesLate()
	if !strings.HasPrefix(stall.Next, "go back with `handover rollback web") || stall.Cause != "CrashLoop" {
		t.Errorf("the stall is %+v", stall)
	}
	s.says(1, []string{"wait"}, "CrashLoop", "handover rollback web")
	s.handover.Paste(stall.Next)
	s.serves(blue, "shop:1")
}

func TestAStandstillLeavesASideWhosePodsHaveAllCrashed(t *testing.T) {
	s := newSite(t)
	s.web.Annotate(blue, "handover.dev/warm-up", "1h")
	s.run("")
	s.says(0, release("--image", "shop:2", "--no-wait"))
	s.web.AwaitAllOn(green, 4)
	s.handover.Do("hold", "web")
	s.web.AwaitHPAOn(green)
	s.web.Scale(blue, 1)
	s.Crash("shop:2")
	s.web.AwaitHPAOn(blue)
	s.Await("blue to be refilled", func() bool { return s.web.Deployment(blue).Status.AvailableReplicas == 4 })
}

func TestTheFixOfAFailedReleaseIsAccepted(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*site){
		"a stall": func(s *site) {
			s.run("guards: {patience: 1s}")
			s.says(1, release("--image", "shop:imagepull"), "is stalled", "ImagePull")
		},
		"a command that is less patient than the coordinator": func(s *site) {
			s.run("guards: {patience: 1h}")
			s.says(1, release("--image", "shop:imagepull", s.Patient("1s")), "ImagePull")
		},
		"a late crash": func(s *site) {
			s.run("")
			s.crashesLate()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			fail(s)
			s.says(0, release("--image", "shop:3"), "shop:3")
			s.Await("only the fix to run", func() bool { return len(s.PodsOf("shop:3")) == 4 && s.web.Now().Pods() == 4 })
			s.says(0, rollback(), "shop:3 -> shop:1")
		})
	}
}

func TestASoakFailsOnARestart(t *testing.T) {
	s := newSite(t)
	s.web.Annotate(blue, steps, "[{percent: 50, soak: 1h}]")
	s.run("")
	command := s.handover.Begin("release", "web", "--image", "shop:2")
	s.handover.AwaitPhase(s.web, machine.Waiting)
	pod := s.PodsOf("shop:2")[0]
	// A pod's times are whole seconds, so a restart in the soak's first one may look earlier than it.
	s.Await("the restart to count", func() bool {
		s.RestartOnce(pod)
		return s.handover.AwaitSeen(s.web).Stall != nil
	})
	scenario.MustExit(t, command.End(), 1, "PodsUnsteady", pod.Name, "during the soak of step 1")
	s.says(0, rollback())
	s.serves(blue, "shop:1")
}

func TestPodsThatAreReadyBetweenCrashesFailTheRelease(t *testing.T) {
	t.Parallel()
	for config, verdict := range map[string]string{"": "is stalled", rollsBack: "is back on blue"} {
		t.Run(verdict, func(t *testing.T) {
			s := newSite(t)
			s.run(config + "\nguards: {patience: 8s}")
			s.says(1, release("--image", "shop:flapping", s.Patient("1h")), verdict, "CrashLoop")
			s.Must(checks.Capacity(s.web.Since(s.mark), 4))
			s.web.AwaitHPAOn(blue)
		})
	}
}

func TestPodsThatAreScaledAwayProveNothing(t *testing.T) {
	s := newSite(t)
	s.run(rollsBack)
	command := s.handover.Begin("release", "web", "--image", "shop:2", s.Patient("1h"))
	command.AwaitLine("has to stay up")
	s.web.Scale(green, 0)
	scenario.MustExit(t, command.End(), 1, "was scaled to zero")
}

func TestTheFixOfPodsThatNeverGetReadyIsAccepted(t *testing.T) {
	s := newSite(t)
	s.run("")
	s.says(0, release("--image", "shop:probe", "--no-wait"))
	s.says(2, release("--image", "shop:3", s.Patient("1h")), "is under way")
	s.Await("the fix to be accepted", func() bool { return s.handover.CLI("release", "web", "--image", "shop:3", s.Patient("1s")).Code == 0 })
	s.serves(green, "shop:3")
}
