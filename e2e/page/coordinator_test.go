//go:build e2e

package page

import (
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

const state = "document.body?.dataset.state"

func TestARestartAndALostClusterNeverLookLikeAllClear(t *testing.T) {
	s := scenario.New(t)
	web := s.Pair(scenario.PairOptions{Name: "web", Replicas: 2, Annotations: map[string]string{"handover.dev/progress-deadline": "2s"}})
	// A second HPA on one target is a finding that needs patience.
	twice := s.Pair(scenario.PairOptions{Name: "twice", Replicas: 2})
	twice.AddHPA("second", scenario.Blue)
	port, err := plane.FreePort()
	s.Must(err)
	link := s.Proxy()
	handover := s.Run(scenario.RunOptions{Elect: true, Proxy: link, Config: "guards: {patience: 1s}", Flags: []string{"--listen", plane.Address(port), "--leader-elect-lease-duration", "6s"}})
	handover.AwaitSeen(web)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	web.Release(scenario.Green, "shop:2")
	handover.AwaitStall(web, machine.PodsNotReady)
	if handover.AwaitFinding("DuplicateAutoscalers").Since.IsZero() {
		t.Error("the finding has no age")
	}

	page := &site{T: t}
	t.Cleanup(func() { page.must(chromium.Open("about:blank")) })
	page.must(chromium.Open("http://" + handover.Address))
	page.await(state, "live")
	page.awaitText("DuplicateAutoscalers", "seen for", "PodsNotReady")

	link.Away()
	s.Await("the Lease to lapse", func() bool { return !handover.Status().Leader })
	// A page that is opened only now has nothing of its own to show.
	page.must(chromium.Open("http://" + handover.Address))
	page.await(state, "cut-off")
	page.awaitText("Cannot reach the cluster since", "What you see is old", "PodsNotReady")
	page.photograph("cut-off")
	s.Must(link.Back())
	page.await(state, "live")

	// With so long a patience, the finding cannot be back before the test looks.
	handover.Stop()
	page.await(state, "lost")
	page.eval(`(window.seen = new Set(), new MutationObserver(() => seen.add(document.body.dataset.state)).observe(document.body, {attributes: true}))`)
	handover.Config = "guards: {patience: 1h}"
	handover.Start()
	page.awaitText("Catching up.", "PodsNotReady")
	page.expect(`seen.has("live")`, "false")
	page.expect(texts("nav .findings b"), "?")
	page.photograph("catching-up")
	if out := handover.Do("status"); !strings.Contains(out, "Catching up") {
		t.Errorf("status does not say that it is catching up:\n%s", out)
	}

	// Real transitions fall under their handover, though the copy has restarted on the way.
	mark := web.Mark()
	s.Node.SetNeverReady(s.Namespace, nil)
	handover.AwaitEnd(web, mark, scenario.Green)
	page.click(`[data-key$="/web"] .toggle`)
	page.await(texts(".entry .outcome, .entry .versions"), "completed|shop:1 → shop:2")
	page.await(texts(".entry:first-child li:is(:first-child, :last-child) .badge"), "Pausing|Steady")
	page.expect(count(".entry"), "1")
}
