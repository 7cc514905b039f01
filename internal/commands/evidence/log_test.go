package evidence

import (
	"slices"
	"strings"
	"testing"
	"unicode"
)

func TestALogStaysShortAndStaysText(t *testing.T) {
	lines := lastLines(strings.Repeat("early\n", 50) + "\x1b[31mred\x1b[0m\r\n\x1b[2J\xff\u202e\n" + strings.Repeat("long", 1000))
	if len(lines) != mostLines || !slices.Contains(lines, "red") || len(lines[mostLines-1]) > 1000 {
		t.Errorf("got %q", lines)
	}
	if strings.ContainsFunc(strings.Join(lines, ""), func(r rune) bool { return !unicode.IsGraphic(r) }) {
		t.Errorf("a control character came through: %q", lines)
	}
}
