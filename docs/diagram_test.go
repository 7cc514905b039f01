package docs

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/handover-dev/handover/internal/fsm/handover"
)

var update = flag.Bool("update", false, "Redraw the diagram in contributing.md")

func TestDiagram(t *testing.T) {
	const name, begin, end = "contributing.md", "<!-- diagram -->\n", "<!-- /diagram -->\n"
	diagram, err := handover.Diagram()
	if err != nil {
		t.Fatal(err)
	}
	page := read(t, name)
	before, _, begins := strings.Cut(page, begin)
	_, after, ends := strings.Cut(page, end)
	want := before + begin + "```mermaid\n" + diagram + "\n```\n" + end + after
	switch {
	case !begins || !ends:
		t.Fatalf("%s has lost its diagram markers", name)
	case *update:
		if err := os.WriteFile(name, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	case page != want:
		t.Errorf("the diagram in %s is out of date: run `make diagram`", name)
	}
}
