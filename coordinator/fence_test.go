package coordinator

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

// beyondFence stands for the API server, and notes the last request that reached it.
type beyondFence struct {
	reached *http.Request
	err     error
}

func (s *beyondFence) RoundTrip(request *http.Request) (*http.Response, error) {
	if s.reached = request; s.err != nil {
		return nil, s.err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

type body struct {
	io.Reader
	closed bool
}

func (b *body) Close() error { b.closed = true; return nil }

func request(method string) *http.Request {
	return &http.Request{Method: method, Body: &body{Reader: strings.NewReader("{}")}}
}

func fenceWith(left time.Duration) *fence {
	f, remaining := &fence{}, func() time.Duration { return left }
	f.remaining.Store(&remaining)
	return f
}

// passes sends a request through a fence, and says whether it reached the API server.
func passes(t *testing.T, f *fence, method string) bool {
	t.Helper()
	server, sent := &beyondFence{}, request(method)
	response, err := f.wrap(server).RoundTrip(sent)
	if err == nil {
		_ = response.Body.Close()
	} else if !errors.Is(err, errFenced) || !sent.Body.(*body).closed {
		t.Errorf("%s: want errFenced and a closed body, got %v", method, err)
	}
	return server.reached != nil
}

func TestOnlyReadsPassAShutFence(t *testing.T) {
	for name, f := range map[string]*fence{"a standby": {}, "a lease at its end": fenceWith(0), "a lapsed lease": fenceWith(-time.Second)} {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if got := passes(t, f, method); got != (method == http.MethodGet) {
				t.Errorf("%s: %s passes: %t", name, method, got)
			}
		}
	}
}

func TestAWriteEndsWithTheLeaseOrItsAnswer(t *testing.T) {
	server := &beyondFence{}
	response, err := fenceWith(time.Hour).wrap(server).RoundTrip(request(http.MethodPatch))
	if err != nil {
		t.Fatal(err)
	}
	ctx := server.reached.Context()
	if deadline, bounded := ctx.Deadline(); !bounded || time.Until(deadline) > time.Hour {
		t.Errorf("the write may outlast the lease: its deadline is %v", deadline)
	}
	if ctx.Err() != nil {
		t.Error("the write ended before its answer was read")
	}
	if _ = response.Body.Close(); ctx.Err() == nil {
		t.Error("the write's timer outlasts its answer")
	}
}

func TestAFailedWriteKeepsItsError(t *testing.T) {
	server := &beyondFence{err: io.ErrUnexpectedEOF}
	_, err := fenceWith(time.Hour).wrap(server).RoundTrip(request(http.MethodPatch)) //nolint:bodyclose // there is no answer
	if !errors.Is(err, io.ErrUnexpectedEOF) || !errors.Is(server.reached.Context().Err(), context.Canceled) {
		t.Errorf("got %v, and a context with %v", err, server.reached.Context().Err())
	}
}
