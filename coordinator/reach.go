package coordinator

import (
	"context"
	"errors"
	"net/http"
	"time"
)

const (
	reachTimeout = 5 * time.Second
	reachRetry   = time.Second
)

// doubts has a value when a request has gone unanswered. The watches and the Lease
// make requests enough, so nothing is sent just to find out while all is well.
type doubts chan struct{}

type doubtingTransport struct {
	doubts doubts
	next   http.RoundTripper
}

func (d doubts) wrap(next http.RoundTripper) http.RoundTripper { return doubtingTransport{d, next} }

func (t doubtingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil && !errors.Is(request.Context().Err(), context.Canceled) || err == nil && fromGateway(response.StatusCode) {
		select {
		case t.doubts <- struct{}{}:
		default:
		}
	}
	return response, err
}

// fromGateway picks what a load balancer answers when it has no API server behind it.
func fromGateway(code int) bool {
	return code >= http.StatusBadGateway && code <= http.StatusGatewayTimeout
}

// watchReach shows when the API server is away. One lost request does not prove that, so it asks again.
func (c *coordinator) watchReach(ctx context.Context) {
	for {
		select {
		case <-c.doubts:
		case <-ctx.Done():
			return
		}
		if since := time.Now(); !c.reaches(ctx) && ctx.Err() == nil {
			c.latest.SetUnreachable(since)
			c.Log.Warn().Msg("cannot reach the cluster; the status is old until it answers")
			for sleep(ctx, reachRetry); ctx.Err() == nil && !c.reaches(ctx); {
				sleep(ctx, reachRetry)
			}
			if ctx.Err() != nil {
				return
			}
			// The watches come back in their own time.
			c.catchUp(ctx, newFirstPasses(nil))
			c.latest.SetUnreachable(time.Time{})
			c.Log.Info().Msg("the cluster answers again")
		}
		sleep(ctx, reachRetry)
	}
}

// reaches takes a refusal for an answer too.
func (c *coordinator) reaches(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	var code int
	c.client.Typed.Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx).StatusCode(&code)
	return code != 0 && !fromGateway(code)
}
