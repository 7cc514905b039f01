// Package logging sets up the one logger of a process.
package logging

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/go-logr/zerologr"
	"github.com/rs/zerolog"
	"golang.org/x/term"
	"k8s.io/klog/v2"

	"github.com/handover-dev/handover/internal/process/plaintext"
)

// New returns a logger, and routes client-go's klog into it. The format "auto"
// is console on a terminal and JSON elsewhere.
func New(out *os.File, level, format string) (zerolog.Logger, error) {
	parsed, err := zerolog.ParseLevel(level)
	if err != nil || parsed < zerolog.DebugLevel || parsed > zerolog.ErrorLevel {
		return zerolog.Nop(), fmt.Errorf("--log-level: %q is not debug, info, warn or error", level)
	}
	var writer io.Writer = out
	switch terminal := term.IsTerminal(int(out.Fd())); {
	case format == "console", format == "auto" && terminal:
		writer = zerolog.ConsoleWriter{Out: out, NoColor: !terminal || os.Getenv("NO_COLOR") != "", TimeFormat: time.TimeOnly,
			FormatMessage: func(message any) string { return plaintext.Printable(fmt.Sprint(message)) }}
	case format != "json" && format != "auto":
		return zerolog.Nop(), fmt.Errorf("--log-format: %q is not auto, json or console", format)
	}
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	logger := zerolog.New(zerolog.SyncWriter(writer)).Level(parsed).With().Timestamp().Logger()
	library := logger.With().Str("source", "client-go").Logger()
	zerologr.VerbosityFieldName = ""
	klog.SetLogger(zerologr.New(&library))
	return logger, nil
}

// Silence drops client-go's own lines until [New] is called. A command words its errors itself.
func Silence() { klog.SetLogger(zerologr.New(new(zerolog.Nop()))) }
