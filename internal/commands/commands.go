// Package commands has what all commands share. Each package below it is what one command, or one family of them, does.
// None knows of flags or of a terminal: internal/cli turns flags into their options, and their errors into exit codes.
package commands

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

const (
	// RequestTimeout bounds one step of a command.
	RequestTimeout = 30 * time.Second
	// AnswerTimeout leaves time to go on without a coordinator that hangs.
	AnswerTimeout = 10 * time.Second
	// UnseenCoordinatorPatience is how long a coordinator gets to act, where the caller cannot tell whether one runs.
	UnseenCoordinatorPatience = 3 * time.Second
)

// Output takes a command's lines, in which users' words cannot move the cursor.
type Output struct {
	// Results gets what the command has done, and Remarks its progress and warnings.
	Results, Remarks io.Writer
}

// Say writes a line of results.
func (o Output) Say(line string) { _, _ = fmt.Fprintln(o.Results, plaintext.Printable(line)) }

// Warn writes a remark.
func (o Output) Warn(line string) { _, _ = fmt.Fprintln(o.Remarks, plaintext.Printable(line)) }

// Within bounds a context by a timeout. Zero is never.
func Within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}
