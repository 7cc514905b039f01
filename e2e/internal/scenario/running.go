package scenario

import (
	"errors"
	"os/exec"
	"strings"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
)

// Running is a command that a test lets run while it does other things.
type Running struct {
	*plane.Process
	s *Scenario
}

// Begin is Background for a command that is expected to end.
func (c *Coordinator) Begin(args ...string) Running {
	c.s.Helper()
	return Running{c.Background(args...), c.s}
}

// Begin starts a command that looks for coordinators as Ask does.
func (s *Scenario) Begin(args ...string) Running {
	s.Helper()
	return Running{s.background(s.personEnv(), append(args, "--leader-elect-namespace", s.Namespace)), s}
}

func (r Running) ended() bool {
	select {
	case <-r.Done():
		return true
	default:
		return false
	}
}

// AwaitLine waits until the command has printed a text, and requires that it has not ended without.
func (r Running) AwaitLine(text string) {
	r.s.Helper()
	r.s.Await("the command to say "+text, func() bool {
		ended, said := r.ended(), strings.Contains(r.Tail(200), text)
		if ended && !said {
			r.s.Fatalf("the command ended without saying %q: %+v", text, r.End())
		}
		return said
	})
}

// End waits for the command to end. Stdout has all its output.
func (r Running) End() Result {
	r.s.Helper()
	if !poll(r.s.Patience, r.ended) {
		r.s.Fatalf("the command does not end:\n%s", r.Tail(50))
	}
	result := Result{Stdout: r.Tail(200)}
	if exit := (*exec.ExitError)(nil); errors.As(r.Wait(), &exit) {
		result.Code = exit.ExitCode()
	}
	return result
}

// Held is a command that waits at one of its requests.
type Held struct {
	Running
	gate chan struct{}
}

// Release lets the request through.
func (h Held) Release() { close(h.gate) }

// Finish lets the command go on to its end.
func (h Held) Finish() Result {
	h.s.Helper()
	h.Release()
	return h.End()
}

// BeginUpTo starts a command as another user, and stops it before the first request that is picked.
func (c *Coordinator) BeginUpTo(request proxy.Match, user string, args ...string) Held {
	c.s.Helper()
	between, gate := c.s.Proxy(), make(chan struct{})
	held := between.Inject(request, proxy.Before(func(proxy.Request) proxy.Verdict {
		select {
		case <-gate:
			return proxy.Pass
		case <-c.s.Context().Done():
			return proxy.Drop
		}
	}))
	command := c.Begin(append(args, "--kubeconfig", c.s.Kubeconfig(plane.Privileged(user), between.URL))...)
	c.s.Await(user+" to be about to write", func() bool {
		if command.ended() {
			c.s.Fatalf("the command of %s ended early: %+v", user, command.End())
		}
		return held.Hits() > 0
	})
	return Held{command, gate}
}
