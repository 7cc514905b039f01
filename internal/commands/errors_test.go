package commands

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestATimeoutIsOneAlsoWhenTheRateLimiterSeesItComing(t *testing.T) {
	limited := errors.New("rate: Wait(n=1) would exceed context deadline")
	for left, want := range map[time.Duration]bool{time.Hour: false, timeoutMargin / 2: true} {
		ctx, cancel := context.WithTimeout(t.Context(), left)
		if got := errors.Is(OrTimedOut(ctx, limited), ErrTimedOut); got != want {
			t.Errorf("with %s left, it is a timeout: %t", left, got)
		}
		cancel()
	}
}
