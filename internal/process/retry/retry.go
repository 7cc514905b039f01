// Package retry keeps a process that must not exit at a step that fails.
package retry

import (
	"context"
	"time"

	"github.com/rs/zerolog"
)

const (
	firstGap   = 250 * time.Millisecond
	longestGap = 5 * time.Second
	// reminder repeats an unchanged error, so that the end of the log always shows it.
	reminder = time.Minute
)

// Until calls try until it succeeds, and logs why it does not. It returns false if ctx ends first.
func Until(ctx context.Context, log zerolog.Logger, try func() error) bool {
	var told string
	var toldAt time.Time
	for gap := firstGap; ; gap = min(2*gap, longestGap) {
		err := try()
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		if err.Error() != told || time.Since(toldAt) > reminder {
			told, toldAt = err.Error(), time.Now()
			log.Error().Err(err).Msg("trying again until this is mended")
		}
		select {
		case <-time.After(gap):
		case <-ctx.Done():
			return false
		}
	}
}
