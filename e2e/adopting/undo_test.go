//go:build e2e

package adopting

import (
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// settlesForAnHour lets no command end in time that waits for the usual settling.
const settlesForAnHour = "defaults: {settle: 1h}"

// endsOn checks the capacity since a mark, and that a slot has the HPA as its user wrote it.
func (s site) endsOn(slot scenario.Slot, mark checks.Mark) {
	s.Helper()
	h, hpa := s.web.Since(mark), s.web.HPAs[0].DeepCopy()
	hpa.Spec.ScaleTargetRef.Name = s.web.Slots[slot]
	s.Must(checks.Capacity(h, 6))
	s.Must(checks.AutoscalingComesBack(h, hpa))
	s.mustBeUnmarked()
}

func TestUndoKeepsTheVersionThatServes(t *testing.T) {
	t.Parallel()
	s := newSite(t, "web-b")
	handover, mark := s.Run(scenario.RunOptions{Config: settlesForAnHour}), s.web.Mark()
	handover.Do("init", "web")
	handover.AwaitSeen(s.web)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	handover.Do("release", "web", "--image", "shop:2", "--no-wait")
	handover.AwaitPhase(s.web, machine.Transferring)
	scenario.MustExit(t, handover.CLI("init", "web", "--undo"), 2, "a release is under way")
	s.Node.SetNeverReady(s.Namespace, nil)
	handover.AwaitPhase(s.web, machine.Settling)

	writes := s.writes()
	scenario.MustExit(t, handover.CLI("init", "web-b", "--undo"), 2, "it is the twin")
	scenario.MustExit(t, s.Ask("init", "web", "--undo"), 2, "only a running coordinator moves replicas")
	scenario.MustContain(t, handover.Do("init", "web", "--undo", "--dry-run"), "would delete its twin web-b", "Move 6 replicas from web-b to web", "at least 6 available")
	if s.writes() > writes {
		t.Fatal("a dry run or a refused command wrote")
	}

	// The first run is killed while the original's new pods are starting.
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	killed := handover.Background("init", "web", "--undo")
	s.Await("the original to get replicas", func() bool { return *s.web.Deployment(first).Spec.Replicas > 0 })
	killed.Kill()
	// The second run writes while the original stands still, since each change of its status is a conflict.
	handover.AwaitPhase(s.web, machine.Transferring)
	again := handover.Background("init", "web", "--undo")
	s.Await("the second run to follow the way back", func() bool { return strings.Contains(again.Tail(10), string(machine.Transferring)) })
	s.Node.SetNeverReady(s.Namespace, nil)
	s.Await("the second run to end", func() bool { return strings.Contains(again.Tail(10), "one Deployment again") })
	s.Must(again.Wait())
	scenario.MustContain(t, again.Tail(10), "deleted its twin web-b")
	if d := s.web.Deployment(first); d.Spec.Template.Spec.Containers[0].Image != "shop:2" || s.web.Deployment(second) != nil {
		t.Errorf("want only web, with shop:2; got %v", d)
	}
	scenario.MustContain(t, handover.Do("init", "web", "--undo"), "nothing to do")
	s.endsOn(first, mark)
}

func TestUndoLeavesAServingOriginalAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, "web-b")
	mark := s.web.Mark()
	scenario.MustExit(t, s.Ask("init", "web"), 0, "no coordinator was found")
	s.web.Release(second, "shop:2")
	s.web.Annotate(first, "handover.dev/withdrawn", "abc")
	scenario.MustExit(t, s.Ask("init", "web", "--undo"), 0, "deleted its twin web-b")
	if image := s.web.Deployment(first).Spec.Template.Spec.Containers[0].Image; image != scenario.FirstImage {
		t.Errorf("web has %s, which never served", image)
	}
	s.endsOn(first, mark)
}
