package cli

import (
	"context"
	"errors"
	"time"
)

// timeoutMargin allows for the client's rate limiter, which fails a request ahead of a deadline that it would miss.
const timeoutMargin = 100 * time.Millisecond

// timedOut gives the end of --timeout its exit code, whichever request it cut short.
func timedOut(ctx context.Context, err error) error {
	if deadline, set := ctx.Deadline(); err != nil && set && time.Until(deadline) < timeoutMargin && !errors.As(err, new(exit)) {
		return exit{exitTimeout, errors.New("timed out; run it again to go on")}
	}
	return err
}
