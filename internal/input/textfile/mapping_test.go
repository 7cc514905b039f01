package textfile

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// entriesOf gives KEY=VALUE:LINE for each entry of the document's last value.
func entriesOf(text string) (string, error) {
	var words []string
	err := Documents("f", []byte(text), func(document *yaml.Node) error {
		for _, e := range Entries(document.Content[len(document.Content)-1]) {
			words = append(words, fmt.Sprintf("%s=%s:%d", e.Key.Value, e.Value.Value, e.Key.Line))
		}
		return nil
	})
	return strings.Join(words, " "), err
}

func TestMerges(t *testing.T) {
	const anchors = "x: &x {a: 1, b: 1}\ny: &y {<<: *x, b: 2, c: 2}\nz: "
	for text, want := range map[string]string{
		"{<<: *x, a: 3}": "a=3:3 b=1:1",
		"{<<: *y}":       "b=2:2 c=2:2 a=1:1",
		"{<<: [*x, *y]}": "a=1:1 b=1:1 c=2:2",
		`{"<<": text}`:   "<<=text:3",
		"*x":             "a=1:1 b=1:1",
		"[a]":            "",
	} {
		if got, err := entriesOf(anchors + text); err != nil || got != want {
			t.Errorf("%s: got %q (%v), want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"{<<: x}", "{<<: [*x, y]}", "{<<: }"} {
		if _, err := entriesOf(anchors + text); err == nil || !strings.HasPrefix(err.Error(), "f:3: << takes") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

// Charts often set a label twice, and kubectl takes the last. If the library comes to read that, it may replace Entries.
func TestTheLibraryRefusesAKeyThatIsSetTwice(t *testing.T) {
	const text = "labels:\n  app: a\n  app: b"
	if got, err := entriesOf(text); err != nil || got != "app=a:2 app=b:3" {
		t.Errorf("got %q (%v)", got, err)
	}
	if err := yaml.Unmarshal([]byte(text), new(map[string]map[string]yaml.Node)); err == nil {
		t.Error("the library reads it")
	}
}
