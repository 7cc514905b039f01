//go:build e2e

package rivals

import (
	"os"
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// source is a way to name a workload.
type source struct {
	// halfway leaves a handover of three replicas with its HPAs paused, and one pod available on green.
	halfway func(*testing.T, scenario.Layout) *story
	// green is what a restore leaves there, and image what it runs.
	green checks.Count
	image string
}

var sources = map[string]source{
	"label": {func(t *testing.T, layout scenario.Layout) *story {
		s := start(t, scenario.PairOptions{Layout: layout}, scenario.RunOptions{})
		s.halfway()
		return s
	}, pods(1, 2), second},
	"rule": {func(t *testing.T, layout scenario.Layout) *story {
		s := start(t, scenario.PairOptions{Layout: layout, Labels: labels.Set{}}, scenario.RunOptions{Config: webRule})
		s.halfway()
		return s
	}, pods(1, 2), second},
	"milvus": {func(t *testing.T, layout scenario.Layout) *story {
		ground := scenario.New(t)
		milvus := ground.Milvus(actors.MilvusComponents{Image: "milvus:1", QueryNode: &actors.MilvusComponent{Replicas: -1}}, actors.OperatorOptions{})
		s := watch(ground, milvus.Autoscaled("querynode", "", layout, 3), scenario.RunOptions{Config: "profiles: [milvus]"})
		s.allowReady(1)
		milvus.Upgrade("milvus:2")
		s.handover.AwaitPhase(s.web, machine.Transferring)
		// The Milvus profile keeps the old slot whole until the new one is full.
		s.awaitSlots(pods(3, 3), pods(1, 3))
		return s
	}, pods(1, 3), "milvus:2"},
}

func (from source) expect(on scenario.Slot) scenario.Expect {
	return scenario.Expect{On: on, Floor: 3, Ceiling: 3 + from.green.Pods, Releases: []string{from.image}}
}

func TestRestoreNeedsNoCoordinatorAndNoStore(t *testing.T) {
	t.Parallel()
	for name, from := range sources {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachLayout(t, func(t *testing.T, layout scenario.Layout) {
				s := from.halfway(t, layout)
				s.handover.Kill()
				mustExit(t, s.CLI("restore"), 0, "/"+s.web.Name+": restored")
				s.web.HoldsUnwatched(s.mark, from.expect(blue))
				s.awaitSlots(pods(3, 3), from.green)
				mustExit(t, s.CLI("restore"), 0, "No handover is in flight")

				restored := s.web.Mark()
				s.handover.LoseStore()
				s.handover.Start()
				s.handover.AwaitPhase(s.web, machine.Held)
				s.web.Untouched(restored)
			}, scenario.NoHPA)
		})
	}
}

func TestAfterRestoreARunningCopyWaitsForContinue(t *testing.T) {
	t.Parallel()
	for name, layout := range map[string]scenario.Layout{"label": scenario.LoneHPA, "rule": scenario.HPAPerSlot, "milvus": scenario.LoneHPA} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			from := sources[name]
			s := from.halfway(t, layout)
			mustExit(t, s.CLI("restore"), 0, ": restored")
			if end := s.handover.AwaitEnd(s.web, s.mark, blue); end.Outcome != record.Restored {
				t.Errorf("it ended as %s", end.Outcome)
			}
			s.handover.AwaitPhase(s.web, machine.Held)
			s.web.HoldsUnwatched(s.mark, from.expect(blue))

			restored := s.web.Mark()
			s.Node.SetNeverReady(s.Namespace, nil)
			s.web.AwaitCounts(3, int32(from.green.Replicas))
			s.handover.StaysQuiet(s.web)
			s.web.Untouched(restored)

			s.handover.Do("continue", s.web.Name)
			s.finish(record.Completed, from.expect(green))
			s.web.AwaitCounts(0, 3)
		})
	}
}

func TestRestoreRefillsTheNewSlotWhenThatIsFuller(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{Labels: labels.Set{}}, scenario.RunOptions{Config: webRule})
	s.allowReady(2)
	s.web.Release(green, second)
	s.awaitSlots(pods(1, 1), pods(2, 3))
	s.handover.Kill()

	config := filepath.Join(t.TempDir(), "handover.yaml")
	s.Must(os.WriteFile(config, []byte(webRule), 0o600))
	mustExit(t, s.CLI("restore", "web", "--config", config, "--no-hold"), 0, "point HPA web at green", "restored")
	s.web.HoldsUnwatched(s.mark, threeOn(green))
	if hold := s.web.Deployment(blue).Annotations[keys.Hold]; hold != "" {
		t.Errorf("--no-hold left %q", hold)
	}
}

func TestRestoreTakesTheFloorAway(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, layout scenario.Layout) {
		s := start(t, scenario.PairOptions{Layout: layout, Labels: labels.Set{}}, scenario.RunOptions{Config: webRule})
		s.settling()
		s.handover.Kill()
		mustExit(t, s.CLI("restore"), 0, "at green with a minimum of 2")
		s.web.HoldsUnwatched(s.mark, threeOn(green))
	})
}

func TestRestoreHasADryRun(t *testing.T) {
	t.Parallel()
	s := sources["label"].halfway(t, scenario.LoneHPA)
	s.handover.Kill()
	mustExit(t, s.CLI("restore", "--dry-run"), 0, "would leave a hold", "would scale blue from 2 to 3", "would point HPA web at blue")
	writes, err := s.Plane.Writes("person")
	s.Must(err)
	for _, w := range writes {
		if w.Namespace == s.Namespace {
			t.Errorf("it wrote %s", w)
		}
	}
}
