//go:build e2e

package page

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestAGuardedRolloutShowsItsGateAndThenWhatWasRejected(t *testing.T) {
	s := scenario.New(t)
	web := s.App(scenario.AppOptions{Annotations: scenario.Guard("[{percent: 10, approval: true}]"), NoHPA: true})
	handover := s.Run(scenario.RunOptions{Config: "guards: {patience: 1s}"})
	handover.AwaitGuarded(web.Pair)
	web.ReleaseGated("shop:2")
	handover.AwaitGate(web.Pair, 1)

	page := &site{T: t}
	t.Cleanup(func() { page.must(chromium.Open("about:blank")) })
	page.must(chromium.Open("http://" + handover.Address))
	page.await(texts("#cards .badge"), "Waiting")
	page.awaitText("1 of 1", "handover continue")
	page.photograph("gate")

	s.Crash("shop:2")
	handover.AwaitTurnedBack(web.Pair, "shop:2")
	page.await(texts("#cards .badge"), "Stalled")
	page.awaitText("RolledBack: CrashLoop")
	page.expect(texts("#cards dt:first-of-type, #cards dd:first-of-type"), "Rejected|shop:2")
	page.photograph("turned-back")
	page.expectNoErrors()
}
