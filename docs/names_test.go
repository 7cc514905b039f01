package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/rollouts/diagnosis"
)

// inSource finds names in the Go files under a folder, and gives each the prefix.
// A program cannot list constants, and a registry shows only the metrics that have a series.
func inSource(t *testing.T, folder, pattern, prefix string) (names []string) {
	t.Helper()
	compiled := regexp.MustCompile(pattern)
	for _, path := range files(t, folder, ".go") {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		for _, name := range matches(compiled, read(t, path)) {
			names = append(names, prefix+name)
		}
	}
	if names == nil {
		t.Fatalf("%s matches nothing in %s any more", pattern, folder)
	}
	return names
}

func TestMetrics(t *testing.T) {
	const whole = `"(handover_\w*[a-z])"`
	mustAgree(t, "reference.md", listed(t, "reference.md", "Metric"), slices.Concat(
		inSource(t, "metrics", whole, ""),
		inSource(t, "internal", whole, ""),
		inSource(t, "internal", `workloadDesc\("(\w+)"`, "handover_workload_"),
	))
}

func TestAnnotationsAndLabels(t *testing.T) {
	mustAgree(t, "reference.md", listed(t, "reference.md", "Annotation", "You set", "Handover sets"),
		append(inSource(t, "internal/keys", `Prefix \+ "([\w-]+)"`, keys.Prefix), keys.Command))
}

func TestPhases(t *testing.T) {
	mustAgree(t, "reference.md", listed(t, "reference.md", "Phase"), inSource(t, "internal/fsm", `\bPhase += "(\w+)"`, ""))
}

func TestStallReasons(t *testing.T) {
	mustAgree(t, "runbooks.md", listed(t, "runbooks.md", "Reason"), inSource(t, ".", `\w +(?:machine\.)?Reason += "(\w+)"`, ""))
}

func TestCauses(t *testing.T) {
	mustAgree(t, "diagnose.md", listed(t, "diagnose.md", "Cause"), diagnosis.Causes)
}

func TestFindings(t *testing.T) {
	// Those that no guard reports are constants beside the code that does.
	const constant = `\b[fF]inding[A-Z]\w+ += "(\w+)"`
	mustAgree(t, "diagnose.md", listed(t, "diagnose.md", "Finding"), slices.Concat(
		guard.Findings, inSource(t, ".", constant, ""), []string{string(machine.AutoscalerOwned)},
	))
}
