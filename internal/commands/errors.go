package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

// ErrFailed marks an answer and no error: what was waited for has gone wrong, or a check has findings.
var ErrFailed = errors.New("failed")

// ErrTimedOut marks the end of the time that the caller gave.
var ErrTimedOut = errors.New("timed out")

type marked struct {
	error
	mark error
}

func (m marked) Unwrap() error { return m.mark }

// Failed gives an error the mark [ErrFailed], and keeps its words.
func Failed(err error) error { return marked{err, ErrFailed} }

// timeoutMargin allows for the client's rate limiter, which fails a request ahead of a deadline that it would miss.
const timeoutMargin = 100 * time.Millisecond

// OrTimedOut makes [ErrTimedOut] of an error that the deadline of ctx has caused, whichever request it cut short.
func OrTimedOut(ctx context.Context, err error) error {
	if deadline, set := ctx.Deadline(); err != nil && set && time.Until(deadline) < timeoutMargin && !errors.As(err, new(marked)) && !errors.Is(err, ErrTimedOut) {
		return fmt.Errorf("%w; run it again to go on", ErrTimedOut)
	}
	return err
}

// WithAdvice adds lines that say more, or what to do.
func WithAdvice(err error, advice ...string) error { return advised{err, advice} }

type advised struct {
	error
	advice []string
}

func (a advised) Unwrap() error { return a.error }

// several are errors that get a line each.
type several []error

func (s several) Error() string   { return errors.Join(s...).Error() }
func (s several) Unwrap() []error { return s }

// AllOf is nil if none of them is an error.
func AllOf(errs ...error) error {
	if errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil }); len(errs) == 0 {
		return nil
	}
	return several(errs)
}

// Lines words an error. It begins a new line only where [AllOf] or [WithAdvice] asks for it, and never for
// a newline in the text, which may be that of another user or of a webhook.
func Lines(err error) (lines []string) {
	if all := (several{}); errors.As(err, &all) {
		for _, one := range all {
			lines = append(lines, Lines(one)...)
		}
		return lines
	}
	lines = []string{strings.TrimSpace(plaintext.Printable(err.Error()))}
	var advice []string
	for a := (advised{}); errors.As(err, &a); err = a.error {
		advice = slices.Concat(a.advice, advice)
	}
	for _, line := range advice {
		lines = append(lines, plaintext.Printable(line))
	}
	return lines
}
