// Package text words workloads, rollouts and histories for a terminal.
package text

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Page builds text in which users' words cannot move the cursor or break a row.
type Page struct {
	text  strings.Builder
	table *tabwriter.Writer
}

// Row adds a row to a table, which ends at the next line.
func (p *Page) Row(cells ...string) {
	if p.table == nil {
		p.table = tabwriter.NewWriter(&p.text, 0, 0, 2, ' ', 0)
	}
	for i := range cells {
		cells[i] = plaintext.Printable(cells[i])
	}
	_, _ = fmt.Fprintln(p.table, strings.Join(cells, "\t"))
}

// Line adds a line.
func (p *Page) Line(text string) {
	p.flush()
	p.text.WriteString(plaintext.Printable(text) + "\n")
}

func (p *Page) flush() {
	if p.table != nil {
		_ = p.table.Flush()
		p.table = nil
	}
}

func (p *Page) String() string {
	p.flush()
	return p.text.String()
}

func age(since, now time.Time) string {
	if since.IsZero() || now.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(0, now.Sub(since)))
}

// Time writes a moment in UTC.
func Time(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// Counted writes a number and its noun, such as "2 pods".
func Counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
