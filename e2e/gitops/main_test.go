//go:build e2e

package gitops

import (
	"os"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

const (
	blue  = scenario.Blue
	green = scenario.Green

	second = "shop:2"

	settle = "handover.dev/settle"
	warmUp = "handover.dev/warm-up"
)

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

// story is one workload and one copy of Handover.
type story struct {
	*scenario.Scenario
	web      *scenario.Pair
	handover *scenario.Coordinator
	// mark is from before the first release.
	mark checks.Mark
}

// withPair has three replicas on blue, under HPAs that have reported once. No pod of the second version gets ready.
func withPair(t *testing.T, layout scenario.Layout, annotations map[string]string) *story {
	t.Helper()
	s := &story{Scenario: scenario.New(t)}
	s.web = s.Pair(scenario.PairOptions{Layout: layout, Replicas: 3, GreenMinimum: 1, Annotations: annotations})
	s.handover = s.Run(scenario.RunOptions{})
	s.handover.AwaitSeen(s.web)
	for i := range s.web.HPAs {
		s.Await("the HPA's first report", func() bool { return argoHealth(s.web.HPA(i)) == healthy })
	}
	s.mark = s.web.Mark()
	s.holdPods()
	return s
}

func (s *story) holdPods() { s.Node.SetNeverReady(s.Namespace, actors.ImageContains(second)) }

func (s *story) letPodsGo() { s.Node.SetNeverReady(s.Namespace, nil) }

// endsOnGreen holds the whole story to the guarantees.
func (s *story) endsOnGreen() checks.History {
	s.Helper()
	s.letPodsGo()
	if end := s.handover.AwaitEnd(s.web, s.mark, green); end.Outcome != record.Completed {
		s.Errorf("it ended as %s", end.Outcome)
	}
	return s.handover.Holds(s.web, s.mark, scenario.Expect{On: green, Floor: 3, Ceiling: 4, Releases: []string{second}})
}

func (s *story) mustBeFrozen() {
	s.Helper()
	for i := range s.web.HPAs {
		if hpa := s.web.HPA(i); !scenario.IsFrozen(hpa) {
			s.Fatalf("HPA %s is not frozen: %v", hpa.Name, &hpa.Spec)
		}
	}
}

func (s *story) awaitFrozen() {
	s.Helper()
	s.Await("the HPA to be frozen", func() bool { return scenario.IsFrozen(s.web.HPA(0)) })
}

// awaitAsWritten waits for the end of a protection, or of a pause by hand.
func (s *story) awaitAsWritten() {
	s.Helper()
	s.Await("the HPA's record to go", func() bool { return s.web.HPA(0).Annotations[keys.Freeze] == "" })
	s.Must(checks.AutoscalingComesBack(s.web.Since(s.mark), s.web.HPAs...))
}
