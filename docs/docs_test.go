package docs

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
)

var update = flag.Bool("update", false, "Redraw the diagram in states.md")

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestDiagram(t *testing.T) {
	const begin, end = "<!-- diagram -->\n", "<!-- /diagram -->\n"
	diagram, err := handover.Diagram()
	if err != nil {
		t.Fatal(err)
	}
	page := read(t, "states.md")
	before, _, begins := strings.Cut(page, begin)
	_, after, ends := strings.Cut(page, end)
	want := before + begin + "```mermaid\n" + diagram + "\n```\n" + end + after
	switch {
	case !begins || !ends:
		t.Fatal("states.md has lost its diagram markers")
	case *update:
		if err := os.WriteFile("states.md", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	case page != want:
		t.Error("the diagram in states.md is out of date: run `make diagram`")
	}
}

// The source is searched, since a registry shows only the metrics that have a series.
func TestNamesInTheCodeAreDocumented(t *testing.T) {
	for _, c := range []struct {
		what, page, files, pattern, prefix string
	}{
		{"metric", "metrics.md", "metrics/*.go", `"(handover_\w*[a-z])"`, ""},
		{"coordinator's metric", "metrics.md", "internal/metrics/*.go", `"(handover_\w*[a-z])"`, ""},
		{"workload metric", "metrics.md", "internal/metrics/*.go", `workloadDesc\("(\w+)"`, "handover_workload_"},
		{"config key", "settings.md", "internal/input/config/*.go", `json:"(\w+)`, ""},
		{"label or annotation", "settings.md", "internal/keys/keys.go", `Prefix \+ "([\w-]+)"`, keys.Prefix},
		{"flag", "settings.md", "internal/cli/run.go", `VarP?\(&[\w.]+, "([\w-]+)"`, "--"},
		{"phase", "states.md", "internal/fsm/machine/*.go", `\bPhase += "(\w+)"`, ""},
		{"stall reason", "states.md", "internal/fsm/machine/*.go", `\bReason += "(\w+)"`, ""},
	} {
		t.Run(c.what, func(t *testing.T) {
			page := read(t, c.page)
			names := regexp.MustCompile(c.pattern).FindAllStringSubmatch(source(t, c.files), -1)
			if len(names) == 0 {
				t.Fatalf("%s matches nothing in %s any more", c.pattern, c.files)
			}
			for _, name := range names {
				if !regexp.MustCompile("[`.]" + regexp.QuoteMeta(c.prefix+name[1]) + "[`.:]").MatchString(page) {
					t.Errorf("%s lacks `%s%s`", c.page, c.prefix, name[1])
				}
			}
		})
	}
}

// builtIn has the keys that only built-in profiles take.
const builtIn = "config/profile.go"

func source(t *testing.T, glob string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("..", glob))
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") && !strings.HasSuffix(path, builtIn) {
			all.WriteString(read(t, path))
		}
	}
	return all.String()
}

func TestExamplesAreValid(t *testing.T) {
	example := func(page, language string) string {
		_, rest, found := strings.Cut(read(t, page), "```"+language+"\n")
		if !found {
			t.Fatalf("%s has no %s example", page, language)
		}
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	for _, page := range []string{"settings.md", "protection.md", "milvus.md", "steps.md", "service-switch.md", "add-your-operator.md"} {
		if _, err := config.Parse(page, []byte(example(page, "yaml"))); err != nil {
			t.Error(err)
		}
	}
	if _, err := record.Parse(example("operations.md", "json")); err != nil {
		t.Errorf("the undo record in operations.md: %v", err)
	}
}
