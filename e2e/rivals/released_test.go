//go:build e2e

package rivals

import (
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/store"
)

// leftBy gives the HPA the annotations and the spec that release cc08033 wrote to such a one. No copy runs.
func leftBy(t *testing.T, fixture string, halfway bool) *story {
	t.Helper()
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.handover.Kill()
	s.handover.LoseStore()
	patch, err := os.ReadFile("testdata/released/" + fixture + ".json")
	s.Must(err)
	_, err = s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).Patch(s.Ctx, "web", types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "handover"})
	s.Must(err)
	if halfway {
		s.allowReady(1)
		s.web.Release(green, second)
		s.web.Scale(green, 2)
		s.awaitSlots(pods(3, 3), pods(1, 2))
		s.web.Scale(blue, 2)
		s.awaitHalfway()
	}
	s.mark = s.web.Mark()
	return s
}

func TestAHandoverOfTheLastReleaseIsFinished(t *testing.T) {
	t.Parallel()
	for _, fixture := range []string{"retargeted", "frozen", "capped"} {
		t.Run(fixture, func(t *testing.T) {
			s := leftBy(t, fixture, true)
			s.handover.Start()
			s.finish(record.Completed, scenario.Expect{On: green, Floor: 3, Ceiling: 4})
		})
	}
}

func TestWhatTheLastReleaseHeldIsGivenBack(t *testing.T) {
	t.Parallel()
	for fixture, halfway := range map[string]bool{"retargeted": true, "frozen": true, "capped": true, "by-hand": false} {
		t.Run(fixture, func(t *testing.T) {
			s := leftBy(t, fixture, halfway)
			mustExit(t, s.CLI("restore"), 0, "restored")
			s.Must(checks.AutoscalingComesBack(s.web.Since(s.mark), s.web.HPAs...))
		})
	}
}

// The store is the file that release cc08033 had when it wrote stored.json. Only its key and its UIDs become this cluster's.
func TestTheStoreOfTheLastReleaseGoesOnWithItsHandover(t *testing.T) {
	s := leftBy(t, "stored", true)
	packed, err := os.Open("testdata/released/stored.db.gz")
	s.Must(err)
	defer func() { _ = packed.Close() }()
	unpacked, err := gzip.NewReader(packed)
	s.Must(err)
	data, err := io.ReadAll(unpacked)
	s.Must(err)
	s.Must(os.WriteFile(filepath.Join(s.handover.StateDir, "handover.db"), data, 0o600))

	file, states, err := store.Open(s.handover.StateDir, func(_ string, cause error) { t.Errorf("it does not open: %v", cause) })
	s.Must(err)
	key := slices.Collect(maps.Keys(states))[0]
	state := states[key]
	transitions, err := file.History(key)
	s.Must(err)
	if state.Phase != machine.Transferring || !state.Handover.PauseProven || len(transitions) != 2 {
		t.Fatalf("it reads as %+v, after %v", state, transitions)
	}
	state.UIDs = [2]string{string(s.web.Deployment(blue).UID), string(s.web.Deployment(green).UID)}
	s.Must(errors.Join(file.Save(store.Change{Key: key}), file.Save(store.Change{Key: s.Namespace + "/web", State: &state, Transitions: transitions}), file.Close()))

	s.handover.Start()
	s.finish(record.Completed, scenario.Expect{On: green, Floor: 3, Ceiling: 4})
	history := s.handover.Do("history", "web")
	if mustContain(t, history, "green gained image shop:2"); strings.Contains(history, "taken over") {
		t.Errorf("the store was not used:\n%s", history)
	}
}
