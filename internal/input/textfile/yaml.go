package textfile

import (
	"bytes"
	"fmt"
	"regexp"
)

// pasteFaults are what copying from a web page or a chat brings along. The
// parser's messages name none of them, and an editor hardly shows them.
var pasteFaults = []struct {
	pattern *regexp.Regexp
	what    string
}{
	{regexp.MustCompile("(?m)^```"), "a Markdown fence"},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "a tab in its indentation"},
	{regexp.MustCompile(`(?m)^[^#\n]*\x{A0}`), "a no-break space"},
}

// pasteHint names such a fault in a text that did not parse, as a clause to append.
func pasteHint(text []byte) string {
	for _, fault := range pasteFaults {
		if found := fault.pattern.FindIndex(text); found != nil {
			return fmt.Sprintf("; line %d has %s", 1+bytes.Count(text[:found[1]], []byte("\n")), fault.what)
		}
	}
	return ""
}

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// syntaxError rewrites the YAML parser's error as file:line: cause.
func syntaxError(name string, err error) error {
	text := err.Error()
	match := yamlError.FindStringSubmatch(text)
	if match == nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if match[1] != "" {
		name += ":" + match[1]
	}
	return fmt.Errorf("%s: not valid YAML: %s", name, text[len(match[0]):])
}
