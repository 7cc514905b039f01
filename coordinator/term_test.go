package coordinator

import (
	"context"
	"net/http"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/handover-dev/handover/internal/input/config"
)

// standby has not started, and so sends no request.
func standby(t *testing.T, options Options) *coordinator {
	t.Helper()
	options.Cluster = &rest.Config{Host: "127.0.0.1:0"}
	options, err := options.complete()
	if err != nil {
		t.Fatal(err)
	}
	c, err := newCoordinator(options, &config.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.close)
	return c
}

// beginTerm returns once c leads. The channel closes when the term is over.
func beginTerm(t *testing.T, c *coordinator) (end func(), over <-chan struct{}) {
	ctx, end := context.WithCancel(t.Context())
	began, done := make(chan struct{}), make(chan struct{})
	go func() { c.lead(ctx, func() { close(began) }); close(done) }()
	<-began
	return end, done
}

func currentTerm(c *coordinator) (current context.Context) {
	c.whileLeading(func(term context.Context) { current = term })
	return current
}

func TestOnlyALeaderWorksWritesAndSpeaks(t *testing.T) {
	c := standby(t, Options{})
	expect := func(when string, leads bool) {
		t.Helper()
		works, writes, speaks := currentTerm(c) != nil, passes(t, &c.fence, http.MethodPatch), c.latest.Leader()
		if works != leads || writes != leads || speaks != leads {
			t.Errorf("%s: works %t, writes %t, speaks %t", when, works, writes, speaks)
		}
	}
	expect("at the start", false)
	var last context.Context
	for range 2 {
		end, over := beginTerm(t, c)
		expect("in a term", true)
		if currentTerm(c) == last {
			t.Error("a controller cannot tell this term from the last")
		}
		last = currentTerm(c)
		end()
		<-over
		expect("after a term", false)
	}
}

func TestADryRunLeadsBehindAShutFence(t *testing.T) {
	c := standby(t, Options{DryRun: true})
	beginTerm(t, c)
	if works, writes := currentTerm(c) != nil, passes(t, &c.fence, http.MethodPatch); !works || writes {
		t.Errorf("works %t, writes %t", works, writes)
	}
}

func TestATermWaitsForItsWorkBehindAShutFence(t *testing.T) {
	c := standby(t, Options{})
	end, over := beginTerm(t, c)
	c.whileLeading(func(term context.Context) {
		end()
		// The lock refuses readers once the end of the term waits for it.
		for c.termMu.TryRLock() {
			c.termMu.RUnlock()
			select {
			case <-over:
				t.Fatal("the term was over before its work")
			default:
			}
		}
		if writes := passes(t, &c.fence, http.MethodPatch); writes || term.Err() == nil {
			t.Errorf("late work: writes %t, and its context has %v", writes, term.Err())
		}
	})
	<-over
}
