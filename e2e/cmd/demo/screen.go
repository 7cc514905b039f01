package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/term"
)

const indent = "   "

// The styles, as SGR codes.
const (
	bold  = "1"
	green = "32"
	cyan  = "36"
)

// screen writes the story: in colour and redrawn on a terminal, as plain lines elsewhere.
type screen struct {
	out              io.Writer
	terminal, colour bool
}

func newScreen(out *os.File) screen {
	terminal := term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"
	return screen{out: out, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

// print ignores errors: a closed pipe also sends the signal that ends the demo.
func (s screen) print(text string) { _, _ = io.WriteString(s.out, text) }

func (s screen) styled(style, text string) string {
	if !s.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (s screen) heading(text string) { s.print("\n" + s.styled(bold, text) + "\n") }

func (s screen) say(text string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		s.print(strings.TrimRight(indent+line, " ") + "\n")
	}
}

// command quotes the words that have a list in them, so that the line can be pasted.
func (s screen) command(words ...string) {
	line := "$"
	for _, word := range words {
		if strings.Contains(word, "[") {
			word = "'" + word + "'"
		}
		line += " " + word
	}
	s.say(s.styled(cyan, line))
}

func (s screen) verified(text string) { s.say(s.styled(green, "ok") + "  " + text) }

var columnGap = regexp.MustCompile(`  +`)

// follow shows the frames of `handover status --watch` until they end: each over the last on a
// terminal, else as one line.
func (s screen) follow(frames io.Reader) {
	const rowFormat = "%-14s %-20s %s"
	drawn, last, inWorkloads := 0, "", false
	if !s.terminal {
		s.say(fmt.Sprintf(rowFormat, "PHASE", "AVAILABLE", "AUTOSCALING"))
	}
	for lines := bufio.NewScanner(frames); lines.Scan(); {
		line := lines.Text()
		// A frame begins with the table of workloads. That of rollouts has as many columns.
		cells := columnGap.Split(line, -1)
		begins := len(cells) > 1 && cells[0] == "NAMESPACE" && cells[1] == "WORKLOAD"
		inWorkloads = begins || inWorkloads && line != ""
		if s.terminal {
			if begins && drawn > 0 {
				s.print(fmt.Sprintf("\x1b[%dA\x1b[J", drawn))
				drawn = 0
			}
			// A line that wrapped would spoil the count, so wrapping is off for it.
			s.print("\x1b[?7l" + indent + line + "\x1b[?7h\n")
			drawn++
		} else if inWorkloads && len(cells) == 6 && cells[0] == namespace {
			if row := fmt.Sprintf(rowFormat, cells[2], cells[4], cells[5]); row != last {
				s.say(row)
				last = row
			}
		}
	}
}
