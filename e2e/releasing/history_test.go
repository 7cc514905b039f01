//go:build e2e

package releasing

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

// awaitOnRecord waits for the history to have that many handovers, of which the last still settles.
func (s *site) awaitOnRecord(handovers int, last record.Outcome) {
	s.Helper()
	s.Await("the handover to be on record", func() bool {
		var history status.History
		s.Must(json.Unmarshal([]byte(s.handover.CLI("history", "web", "-o", "json").Stdout), &history))
		return len(history.Handovers) == handovers && history.Handovers[handovers-1].Outcome == last
	})
	s.handover.AwaitPhase(s.web, machine.Settling)
}

func TestEachReleaseIsOnRecordOnceItsReplicasHaveMoved(t *testing.T) {
	s := newSite(t)
	s.run("")
	for i, image := range []string{"shop:2", "shop:3", "shop:4"} {
		s.says(0, release("--image", image, "--reason", "for "+image))
		s.awaitOnRecord(i+1, record.Completed)
	}
	s.says(0, rollback("--reason", "incident"))
	s.awaitOnRecord(4, record.Reversed)
	s.says(0, []string{"status"}, "has moved 4 replicas", "keeps a minimum of 4 until")

	s.handover.Kill()
	rows := s.Ask("history", "web").Stdout
	for _, row := range [][]string{
		{"shop:1 to shop:2: completed", "release by", "(for shop:2)"},
		{"shop:2 to shop:3: completed", "(for shop:3)"},
		{"shop:3 to shop:4: completed", "(for shop:4)"},
		{"shop:4 to shop:3: rollback on blue", "(incident)"},
	} {
		_, rest, _ := strings.Cut(rows, row[0])
		line, _, _ := strings.Cut(rest, "\n")
		scenario.MustContain(t, line, row[1:]...)
	}
}

func TestALateRollbackTakesThePlaceOfItsRelease(t *testing.T) {
	s := newSite(t)
	s.run(rollsBack)
	s.says(0, release("--image", "shop:2", "--no-wait"))
	s.awaitOnRecord(1, record.Completed)
	s.Crash("shop:2")
	s.awaitOnRecord(1, record.RolledBack)
	s.Await("the metric of the alert", func() bool {
		return strings.Contains(s.handover.Scrape(), "handover_workload_last_rollback_timestamp_seconds{")
	})
}
