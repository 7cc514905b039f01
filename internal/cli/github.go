package cli

import (
	"io"
	"strings"
)

// GitHub Actions obeys a line that begins with two colons, and ##[ anywhere in a line. A container's log may have either.

// forGitHub keeps what is written from being taken for a command.
type forGitHub struct{ io.Writer }

func (w forGitHub) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.Writer, disarmed(string(line)))
	return len(line), err
}

func disarmed(text string) string { return strings.ReplaceAll(text, "##[", "## [") }

// errorAnnotation is the command that shows lines on the summary of a run.
func errorAnnotation(title string, lines []string) string {
	return "::error title=" + title + "::" + strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace(disarmed(strings.Join(lines, "\n")))
}
