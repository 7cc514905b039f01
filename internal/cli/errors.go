package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

// exit is an error with its own exit code.
type exit struct {
	code int
	error
}

// advised is an error, and a line of its own that says what to do.
type advised struct {
	error
	advice string
}

func (a advised) Unwrap() error { return a.error }

// several are errors that get a line each.
type several []error

func (s several) Error() string   { return errors.Join(s...).Error() }
func (s several) Unwrap() []error { return s }

// allOf is nil if none of them is an error.
func allOf(errs ...error) error {
	if errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil }); len(errs) == 0 {
		return nil
	}
	return several(errs)
}

// linesOf begins a new line only where one of the types above asks for it, and never for
// a newline in the text, which may be that of another user or of a webhook.
func linesOf(err error) (lines []string) {
	if all := (several{}); errors.As(err, &all) {
		for _, one := range all {
			lines = append(lines, linesOf(one)...)
		}
		return lines
	}
	lines = []string{strings.TrimSpace(plaintext.Printable(err.Error()))}
	if a := (advised{}); errors.As(err, &a) {
		lines = append(lines, plaintext.Printable(a.advice))
	}
	return lines
}
