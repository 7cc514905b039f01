//go:build e2e

package faults

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

// volume is a state folder that can stop answering. A real one needs root, so a failpoint stands in.
type volume struct {
	s    *story
	flag string
}

func (s *story) runOnAVolume() (*scenario.Coordinator, volume) {
	s.Helper()
	v := volume{s, filepath.Join(s.TempDir(), "hang")}
	return s.run(scenario.RunOptions{Env: []string{"HANDOVER_FAIL_STORE_HANG=" + v.flag}}), v
}

func (v volume) hang()   { v.s.Must(os.WriteFile(v.flag, nil, 0o600)) }
func (v volume) answer() { v.s.Must(os.Remove(v.flag)) }

func TestAHungVolumeStopsNoHandover(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover, volume := s.runOnAVolume()
	s.midway(handover)

	volume.hang()
	s.finish(handover)
	handover.AwaitMetric(0, "handover_store_healthy")
	mustContain(t, handover.Do("status"), storeFails, storeFile(handover), "does not answer")
	scenario.MustExit(t, handover.CLI("history", s.web.Name), 1, storeFile(handover), "does not answer")

	volume.answer()
	s.awaitRecovery(handover)
	var history []machine.Transition
	s.Await("the end of the handover in the history", func() bool {
		history = s.history(handover)
		return history[len(history)-1].To == machine.Steady
	})
	// The save that hung has landed, and was made again.
	for i, transition := range history {
		if slices.ContainsFunc(history[:i], func(earlier machine.Transition) bool { return earlier.To == transition.To }) {
			t.Errorf("%s is in the history twice: %+v", transition.To, history)
		}
	}
}

func (s *story) history(c *scenario.Coordinator) []machine.Transition {
	s.Helper()
	var history status.History
	s.Must(json.Unmarshal([]byte(c.Do("history", s.web.Name, "-o", "json")), &history))
	return history.Transitions
}

func TestAHungVolumeStopsNeitherAStartNorAnExit(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	handover, volume := s.runOnAVolume()
	s.midway(handover)

	handover.Kill()
	volume.hang()
	handover.Start()
	s.finish(handover)
	mustContain(t, handover.Do("status"), storeFails)
	handover.Stop()
}
