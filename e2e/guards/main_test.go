//go:build e2e

package guards

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

const impatient = "guards: {patience: 1s}"

// story is a scenario with the words that guard tests need.
//
// A healthy twin is always made before the fault beside it. One round judges both, so when the
// fault is reported the twin has had at least as long to be.
type story struct {
	*scenario.Scenario
	handover *scenario.Coordinator
}

func begin(t *testing.T, kinds ...kind) *story {
	t.Helper()
	t.Parallel()
	s := &story{Scenario: scenario.New(t)}
	// Just what the HPAs aim at, so that they are not blind and leave each count as it is.
	s.Metrics.SetSteady(s.Namespace, 80)
	s.install(kinds...)
	return s
}

func (s *story) run(config string, flags ...string) {
	s.Helper()
	s.handover = s.Run(scenario.RunOptions{Config: config, Flags: flags})
}

func labelsOf(finding, kind, name string) []string {
	return []string{fmt.Sprintf("finding=%q", finding), fmt.Sprintf("kind=%q", kind), fmt.Sprintf("name=%q", name)}
}

// found waits until a finding is a metric, an Event on its object, and a row of status.
func (s *story) found(finding, kind, name string, says ...string) (found status.Finding) {
	s.Helper()
	s.handover.AwaitMetric(1, "handover_finding", labelsOf(finding, kind, name)...)
	// The numbers in a message move on, and on a busy machine a fight can pause for long enough to clear.
	s.Await(fmt.Sprintf("%s on %s to say %q", finding, name, says), func() bool {
		for _, found = range s.handover.Status().Findings {
			lacks := func(part string) bool { return !strings.Contains(found.Message+"\n"+found.Cure, part) }
			if found.Finding == finding && found.Kind == kind && found.Name == name && !slices.ContainsFunc(says, lacks) {
				return strings.Contains(s.handover.Do("status"), fmt.Sprintf("%s: %s %s/%s", finding, kind, s.Namespace, name))
			}
		}
		return false
	})
	s.Await("an Event "+finding+" on "+name, func() bool { return s.events(finding, name) > 0 })
	return found
}

func (s *story) events(reason, name string) (count int32) {
	s.Helper()
	list, err := s.Plane.Client.CoreV1().Events(s.Namespace).List(s.Ctx, metav1.ListOptions{FieldSelector: "reason=" + reason + ",involvedObject.name=" + name})
	s.Must(err)
	for _, event := range list.Items {
		count += event.Count
	}
	return count
}

// only waits until these are all the findings, each given as "Finding name".
func (s *story) only(want ...string) {
	s.Helper()
	slices.Sort(want)
	s.Await(fmt.Sprintf("just the findings %q", want), func() bool {
		var got []string
		for _, f := range s.handover.Status().Findings {
			got = append(got, f.Finding+" "+f.Name)
		}
		slices.Sort(got)
		return slices.Equal(got, want)
	})
}

func (s *story) cleared(finding, kind, name string) {
	s.Helper()
	s.handover.AwaitNoMetric("handover_finding", labelsOf(finding, kind, name)...)
}

// outwait lets a patience pass, by waiting for a new fault to be reported. Whatever was due before
// has then been done.
func (s *story) outwait() {
	s.Helper()
	s.hpa("clock", "nothing", 1, 2)
	s.handover.AwaitMetric(1, "handover_finding", labelsOf("StrandedAutoscaler", "HorizontalPodAutoscaler", "clock")...)
	s.remove(hpas, "clock")
	s.cleared("StrandedAutoscaler", "HorizontalPodAutoscaler", "clock")
}

// writes are Handover's, Events aside.
func (s *story) writes() []plane.Write {
	s.Helper()
	return slices.DeleteFunc(s.AllWrites(), func(w plane.Write) bool { return w.Resource == "events" })
}

func (s *story) wroteNothing() {
	s.Helper()
	s.outwait()
	if writes := s.writes(); len(writes) > 0 {
		s.Errorf("Handover wrote without being asked: %v", writes)
	}
}

func (s *story) says(text string, parts ...string) {
	s.Helper()
	scenario.MustContain(s, text, parts...)
}
