package spelling

import (
	"strings"
	"testing"
)

func TestOnlyASlipGetsASuggestion(t *testing.T) {
	words := []string{"web", "wait", "maxSurge", "workloads", "workload"}
	for typed, want := range map[string]string{
		"wbe": "web", "WEB": "web", "max_surges": "maxSurge", "worklaod": "workload",
		"web": "", "api": "", "we": "", "": "", "replicas": "", strings.Repeat("w", 1<<20): "",
	} {
		if got, found := Meant(typed, words); got != want || found != (want != "") {
			t.Errorf("%.20q: got %q, want %q", typed, got, want)
		}
	}
}
