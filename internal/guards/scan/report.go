package scan

import (
	"cmp"
	"slices"

	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/output/status"
)

// Report is the answer of `handover check`.
type Report struct {
	// Autoscalers is the number of HPAs that were looked at.
	Autoscalers int       `json:"autoscalers"`
	Findings    []Finding `json:"findings"`
	// Notes say what could not be seen.
	Notes []string `json:"notes"`
	// Errors are the inputs that could not be read.
	Errors []string `json:"errors"`
}

// Finding is a finding, with its place if it is in a file.
type Finding struct {
	status.Finding
	guard.Place
}

func newReport(autoscalers int, faults []guard.Fault) Report {
	r := Report{Autoscalers: autoscalers, Findings: []Finding{}, Notes: []string{}, Errors: []string{}}
	for _, f := range faults {
		if f.Step == "" {
			r.Findings = append(r.Findings, Finding{f.Finding, f.Place})
		}
	}
	slices.SortFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), status.CompareFindings(a.Finding, b.Finding), cmp.Compare(a.Message, b.Message))
	})
	r.Findings = slices.Compact(r.Findings)
	return r
}
