//go:build e2e

package rivals

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestZZFixture(t *testing.T) {
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{StateDir: "/tmp/oldstore"})
	s.halfway()
	s.AwaitSyncs(2)
	s.handover.Kill()
	h := s.web.HPA(0)
	text, _ := json.MarshalIndent(map[string]any{"metadata": map[string]any{"annotations": h.Annotations}, "spec": h.Spec}, "", "  ")
	s.Must(os.WriteFile("/tmp/oldstore/hpa.json", append(text, 10), 0o644))
}
