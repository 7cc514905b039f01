package explain

import (
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/output/status"
)

func TestUsersTextCannotSteerTheTerminal(t *testing.T) {
	const words = "a\x1b[2J\r\n\tz"
	e := Explanation{
		Workloads: []status.Workload{{Name: words}}, Rollouts: []status.Rollout{{Name: words}}, Findings: []status.Finding{{Message: words}},
		Autoscalers: []autoscalerStory{{Name: words, Doing: words}}, Notes: []string{words},
	}
	if got := e.Text(time.Now()); strings.ContainsAny(got, "\x1b\r\t") || strings.Contains(got, "\nz") {
		t.Errorf("a control character came through: %q", got)
	}
}
