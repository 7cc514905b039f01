//go:build e2e

package features

import (
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

func TestCallersAndDriftAreOnRecord(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	s := newSite(t, scenario.PairOptions{})
	s.run("defaults: {steps: [{percent: 30, approval: true}, {percent: 60, approval: true}]}")
	s.Paste("kubectl set env deployment/green -n " + s.Namespace + " TOKEN=" + secret)
	atRest := s.handover.Do("explain", "web")

	s.handover.Do("switch", "web", "--to", "green", "--reason", "a new token")
	s.awaitGate(1, approval)
	started := s.AwaitEvent("HandoverStarted", "(a new token)").Message
	for _, text := range []string{atRest, started, s.handover.Do("status", "web"), s.handover.Do("explain", "web"), s.Ask("explain", "web").Stdout} {
		if !strings.Contains(text, "containers[app].env[TOKEN]") || strings.Contains(text, secret) || strings.Contains(text, "labels") {
			t.Errorf("want the variable's name, and neither its value nor the slots' own labels:\n%s", text)
		}
	}

	s.handover.Do("continue", "web", "--reason", "looks fine")
	s.awaitGate(2, approval)
	s.handover.Do("hold", "web", "--reason", "incident\x1b[2J 42")
	s.handover.AwaitPhase(s.web, machine.Held)
	s.handover.Do("abort", "web", "--reason", "it was not fine")
	s.handover.AwaitEnd(s.web, s.mark, blue)

	by := s.ByPerson()
	said := []string{"switch " + by + " (a new token)", "approve " + by + " (looks fine)", "hold " + by + " (incident", "abort " + by + " (it was not fine)"}
	for _, words := range said {
		s.AwaitEvent("Requested", words)
	}
	s.crash()
	s.handover.AwaitSeen(s.web)
	for _, history := range []string{s.handover.Do("history", "web"), s.Ask("history", "web").Stdout} {
		if scenario.MustContain(t, history, said...); strings.Contains(history, "\x1b") {
			t.Errorf("a reason can move the cursor: %q", history)
		}
	}
}
