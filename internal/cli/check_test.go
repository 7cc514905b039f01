package cli

import (
	"testing"

	"github.com/handover-dev/handover/internal/guards/scan"
	"github.com/handover-dev/handover/internal/output/status"
)

// The summary of findings or errors follows on standard error.
func TestOneEmptyLineComesBeforeTheSummary(t *testing.T) {
	findings := []scan.Finding{{Finding: status.Finding{Finding: "StuckAtZero", Kind: "Deployment", Namespace: "shop", Name: "web", Message: "why", Cure: "how"}}}
	const finding = "StuckAtZero: Deployment shop/web\n  why\n  Cure: how\n\n"
	for want, report := range map[string]scan.Report{
		finding:                              {Findings: findings},
		finding + "Note: a\nNote: b\n\n":     {Findings: findings, Notes: []string{"a", "b"}},
		"Note: a\n\n":                        {Errors: []string{"unreadable"}, Notes: []string{"a"}},
		"Note: a\n\nNo findings in 1 HPA.\n": {Autoscalers: 1, Notes: []string{"a"}},
		"No findings in 2 HPAs.\n":           {Autoscalers: 2},
	} {
		if got := renderReport(report); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
