//go:build e2e

package rivals

import (
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

// These are the steps of HandoverDownWithAutoscalingPaused.
func TestAHandoverResumesAfterARestoreAndALostStore(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, layout scenario.Layout) {
		s := start(t, scenario.PairOptions{Layout: layout}, scenario.RunOptions{})
		s.halfway()
		s.handover.Kill()
		mustExit(t, s.CLI("restore", "web"), 0, "restored")
		s.handover.LoseStore()
		s.handover.Start()
		s.handover.AwaitPhase(s.web, machine.Held)
		s.handover.Do("continue", "web")
		s.finish(record.Completed, scenario.Expect{On: green, Floor: 3, Ceiling: 5, Releases: []string{second}})
		s.web.AwaitAllOn(green, 3)
	}, scenario.NoHPA)
}

func TestAHandoverGoesBackAfterARestoreAndALostStore(t *testing.T) {
	t.Parallel()
	for verb, beforeStart := range map[string]bool{"rollback": false, "abort": true} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
			s.halfway()
			s.handover.Kill()
			mustExit(t, s.CLI("restore", "web"), 0, "restored")
			s.handover.LoseStore()
			if beforeStart {
				mustExit(t, s.CLI(verb, "web"), 0)
			}
			if s.handover.Start(); !beforeStart {
				s.handover.AwaitPhase(s.web, machine.Held)
				s.handover.Do(verb, "web", "--no-wait")
			}
			s.finish(record.Aborted, scenario.Expect{On: blue, Floor: 3, Ceiling: 5, Releases: []string{second}})
			s.web.AwaitAllOn(blue, 3)
		})
	}
}

func TestAStallNamesAPodThatExists(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{Config: "guards: {patience: 1s}"})
	s.web.Release(green, "shop:imagepull")
	named := regexp.MustCompile(`describe pod (\S+)`).FindStringSubmatch(s.handover.AwaitStall(s.web, machine.PodsNotReady).Next)[1]
	s.Must(s.Plane.Client.CoreV1().Pods(s.Namespace).Delete(s.Ctx, named, metav1.DeleteOptions{}))
	w := s.handover.AwaitStatus(s.web, "to name another pod", func(w status.Workload) bool {
		return w.Stall != nil && strings.Contains(w.Stall.Next, "describe pod") && !strings.Contains(w.Stall.Message+w.Stall.Next, named)
	})
	mustContain(t, s.Paste(w.Stall.Next), "shop:imagepull")
}
