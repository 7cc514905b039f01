//go:build e2e

// Package releasing tests `handover release` and `handover rollback`.
package releasing

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

const (
	blue  = scenario.Blue
	green = scenario.Green

	settle = "handover.dev/settle"
	steps  = "handover.dev/steps"
)

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

// site is a pair of four replicas, and a copy of Handover.
type site struct {
	*scenario.Scenario
	web      *scenario.Pair
	handover *scenario.Coordinator
	mark     checks.Mark
}

// newSite makes each handover settle for longer than the test lasts, so that nothing can wait for that.
func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	s := &site{Scenario: scenario.New(t)}
	s.web = s.Pair(scenario.PairOptions{Replicas: 4, Annotations: map[string]string{settle: "1h"}})
	return s
}

func (s *site) run(config string) {
	s.Helper()
	s.handover = s.Run(scenario.RunOptions{Config: config})
	s.handover.AwaitSeen(s.web)
	s.mark = s.web.Mark()
}

// says runs a verb on the workload, and requires an exit code and parts of its output.
func (s *site) says(code int, args []string, parts ...string) scenario.Result {
	s.Helper()
	result := s.handover.CLI(append(args, "web")...)
	scenario.MustExit(s, result, code, parts...)
	return result
}

func release(flags ...string) []string  { return append([]string{"release"}, flags...) }
func rollback(flags ...string) []string { return append([]string{"rollback"}, flags...) }

// writesNothing is says for a command that must leave both slots as they are. Annotations count in a Deployment's generation.
func (s *site) writesNothing(code int, args []string, parts ...string) scenario.Result {
	s.Helper()
	generations := func() [2]int64 {
		return [2]int64{s.web.Deployment(blue).Generation, s.web.Deployment(green).Generation}
	}
	before := generations()
	result := s.says(code, args, parts...)
	if generations() != before {
		s.Fatalf("%v wrote to a slot: %+v", args, result)
	}
	return result
}

// serves requires that a slot has all the replicas now, with an image and these variables alone.
func (s *site) serves(slot scenario.Slot, version string) {
	s.Helper()
	d := s.web.Deployment(slot)
	c := d.Spec.Template.Spec.Containers[0]
	got := c.Image
	for _, v := range c.Env {
		got += " " + v.Name + "=" + v.Value
	}
	if idle := s.web.Deployment(1 - slot); got != version || d.Status.AvailableReplicas != 4 || *idle.Spec.Replicas != 0 {
		s.Fatalf("%s has %d pods of %q and its twin %d replicas; want 4 of %q and none", d.Name, d.Status.AvailableReplicas, got, *idle.Spec.Replicas, version)
	}
}

// rest lets the handover at hand end.
func (s *site) rest() {
	s.Helper()
	s.web.Annotate(blue, settle, "1s")
	s.handover.AwaitPhase(s.web, machine.Steady)
}

func (s *site) holds(on scenario.Slot, ceiling int, releases ...string) {
	s.Helper()
	s.rest()
	s.handover.Holds(s.web, s.mark, scenario.Expect{On: on, Floor: 4, Ceiling: ceiling, Releases: releases})
}

func (s *site) file(text string) string {
	s.Helper()
	path := filepath.Join(s.TempDir(), "web.yaml")
	s.Must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// delayed starts a command as another user, and stops it just before its first write. The function lets it go on.
func (s *site) delayed(user string, args []string) (finish func() scenario.Result) {
	s.Helper()
	// The first patch is a dry run.
	return s.handover.BeginUpTo(proxy.Nth(2, proxy.And(proxy.Verb("patch"), proxy.Resource("deployments"))), user, append(args, "web")...).Finish
}
