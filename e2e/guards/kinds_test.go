//go:build e2e

package guards

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

var gadgets = kind{"kinds.example.com", "v1", "Gadget", "gadgets"}

func TestAKindIsWatchedOnlyWhileAnHPALeadsToIt(t *testing.T) {
	s := begin(t, gadgets)
	s.add(gadgets, "g", "spec: {replicas: 0}")
	between := s.Proxy()
	s.handover = s.Run(scenario.RunOptions{Config: impatient, Proxy: between})
	for range 2 {
		s.add(hpas, "g", scales(gadgets, "g", 1, 3))
		s.found("StuckAtZero", "Gadget", "g")
		s.remove(hpas, "g")
		s.only()
		s.outwait()
		if open := between.ExpireWatches(proxy.Resource(gadgets.plural)); open > 0 {
			t.Fatalf("%d watches of gadgets are still open", open)
		}
	}
}

func TestTooManyKindsAreReportedAndWaitForRoom(t *testing.T) {
	s := begin(t, gadgets)
	defer func() { s.Must(s.api(hpas).DeleteCollection(s.Ctx, metav1.DeleteOptions{}, metav1.ListOptions{})) }()
	s.add(gadgets, "g", "spec: {replicas: 0}")
	for i := range 200 {
		s.add(hpas, fmt.Sprint("made-up-", i), scales(kind{group: "made-up.example.com", version: "v1", name: fmt.Sprint("Kind", i)}, "x", 1, 3))
	}
	s.run(impatient)
	s.outwait()

	s.add(hpas, "g", scales(gadgets, "g", 1, 3))
	s.handover.AwaitMetric(1, "handover_unwatched_kinds")
	s.handover.AwaitLog("more than 200 custom kinds")

	s.remove(hpas, "made-up-0")
	s.found("StuckAtZero", "Gadget", "g")
	s.handover.AwaitMetric(0, "handover_unwatched_kinds")
}
