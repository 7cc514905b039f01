// Package retry repeats a step that fails, for a process that must not exit.
package retry

import (
	"context"
	"math"
	"time"

	"github.com/rs/zerolog"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	firstDelay   = 250 * time.Millisecond
	longestDelay = 5 * time.Second
	// reminder repeats an unchanged error, so that the end of the log always shows it.
	reminder = time.Minute
)

// Until calls try until it succeeds, and logs why it does not. It returns false if ctx ends first.
func Until(ctx context.Context, log zerolog.Logger, try func() error) bool {
	var logged string
	var loggedAt time.Time
	backoff := wait.Backoff{Duration: firstDelay, Factor: 2, Cap: longestDelay, Steps: math.MaxInt}
	// Not ExponentialBackoffWithContext, which gives up at the cap.
	return backoff.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		err := try()
		if err == nil {
			return true, nil
		} else if ctx.Err() != nil {
			return false, ctx.Err()
		}
		if err.Error() != logged || time.Since(loggedAt) > reminder {
			logged, loggedAt = err.Error(), time.Now()
			log.Error().Err(err).Msg("trying again until this is fixed")
		}
		return false, nil
	}) == nil
}
