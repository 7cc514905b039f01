package coordinator

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	reachTimeout = 5 * time.Second
	reachRetry   = time.Second
	// longestSilence is how old the API server's last answer may be when someone asks how things stand.
	longestSilence = 5 * time.Second
)

// doubts says when to make sure that the API server still serves us. Nothing is sent just to find out while nobody asks.
type doubts struct {
	raised chan struct{}
	// answered is when a request last got through.
	answered atomic.Pointer[time.Time]
}

func (d *doubts) raise() {
	select {
	case d.raised <- struct{}{}:
	default:
	}
}

// raiseIfSilent is for a reader of the status. A watch that is open says nothing of credentials that were revoked since.
func (d *doubts) raiseIfSilent() {
	if last := d.answered.Load(); last != nil && time.Since(*last) > longestSilence {
		d.raise()
	}
}

type doubtingTransport struct {
	doubts *doubts
	next   http.RoundTripper
}

func (d *doubts) wrap(next http.RoundTripper) http.RoundTripper { return doubtingTransport{d, next} }

func (t doubtingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	switch {
	case err == nil && served(response.StatusCode):
		t.doubts.answered.Store(new(time.Now()))
	case !errors.Is(request.Context().Err(), context.Canceled):
		t.doubts.raise()
	}
	return response, err
}

// served is false for no answer, for refused credentials, and for what a load balancer says when it has no API server behind it.
func served(code int) bool {
	return code != 0 && code != http.StatusUnauthorized && (code < http.StatusBadGateway || code > http.StatusGatewayTimeout)
}

// watchReach shows when the API server does not serve us. One lost request does not prove that, so it asks again.
func (c *coordinator) watchReach(ctx context.Context) {
	for ; ctx.Err() == nil; sleep(ctx, reachRetry) {
		select {
		case <-c.doubts.raised:
			c.awaitReach(ctx)
		case <-ctx.Done():
		}
	}
}

func (c *coordinator) awaitReach(ctx context.Context) {
	since, told := time.Now(), ""
	for code := c.askVersion(ctx); !served(code) && ctx.Err() == nil; code = c.askVersion(ctx) {
		message := "cannot reach the cluster; the status is old until it answers"
		if code == http.StatusUnauthorized {
			message = "the cluster does not accept the credentials; the status is old until they are renewed"
		}
		if message != told {
			c.latest.SetUnreachable(since, code == http.StatusUnauthorized)
			c.Log.Warn().Msg(message)
		}
		told = message
		sleep(ctx, reachRetry)
	}
	if told != "" && ctx.Err() == nil {
		// The watches come back in their own time.
		c.catchUp(ctx, newFirstPasses(nil))
		c.latest.SetUnreachable(time.Time{}, false)
		c.Log.Info().Msg("the cluster answers again")
	}
}

// askVersion returns the code of the answer, or zero for none.
func (c *coordinator) askVersion(ctx context.Context) (code int) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	c.client.Typed.Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx).StatusCode(&code)
	return code
}
