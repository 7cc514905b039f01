//go:build e2e

package page

import (
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func TestAQueuedHandoverWaitsAndSaysWhoAsked(t *testing.T) {
	w := steady("shop", "web")
	w.Phase, w.Queued, w.Drift = machine.Queued, "web-green", []string{"env MODE", "resources"}
	w.Statements = []record.Statement{{At: ago(time.Minute), Verb: "release", By: "ann", Reason: "<b>sale</b>"}}
	s := serve(t, w)
	s.open("")
	s.expect(texts(".card.waiting .badge.waiting"), "Queued")
	s.click(".toggle")
	s.awaitText("the handover to web-green waits for its turn", "the two Deployments differ in env MODE, resources", "release by ann (<b>sale</b>)")
	s.expectNoErrors()
}
