//go:build e2e

package page

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

var screenshots = flag.String("screenshots", "", "Write pictures of the page into this folder")

func TestItShowsWhatIsStuckAndWhatToType(t *testing.T) {
	s := serve(t, fleet()...)
	s.PutFindings("shop", []status.Finding{fight})
	s.open("")

	s.expect(texts("nav b"), "1|0|1|1|2|1")
	s.expect(texts("h3"), "shop / checkout|shop / web|search / querynode|shop / mailer|shop / cart|shop / images")
	s.expect(texts("main .command code"), "kubectl describe deployment checkout-green -n shop|handover continue web -n shop|kubectl describe deployment mailer -n shop")
	s.expect("document.title", "1 stalled · Handover")
	s.awaitText("PodsNotReady", "0 of 2 pods available", "step 2 of 3, to 50%: waiting for approval", "Autoscaling paused for", "5/5, 2 terminating", fight.Message)

	s.click("nav .findings")
	s.await(texts("h3"), "shop / mailer")
	s.expectNoErrors()
}

func TestItShowsAutoscalersTrafficAndOwners(t *testing.T) {
	keda, following, switched := moving("a", "keda"), moving("b", "following"), gated("c", "switched")
	keda.Autoscalers[0].Kind = string(machine.KindScaledObject)
	following.Autoscalers[0] = status.Autoscaler{Target: "following-green", MinReplicas: 1, MaxReplicas: 16, Paused: true, ScaleUpOnly: true}
	following.Owner, following.Named = "edge", "following-green"
	switched.Service, switched.Slots[0].Traffic = "shop", true
	s := serve(t, keda, following, switched)
	s.open("")

	s.awaitText("KEDA autoscaling paused for", "Autoscaling up only for", "edge names following-green")
	s.expect(texts(".waiting .head .badge"), "Waiting")
	s.expect(texts(".slot:has(.tag) b"), "switched-blue")
	s.expect(texts(".slot .tag"), "traffic")
	s.expectNoErrors()
}

func TestBarsAndHistoryFollowAHandover(t *testing.T) {
	w := moving("shop", "web")
	s := serve(t, w, stalled("shop", "checkout"))
	s.history.Store(&[]machine.Transition{{At: ago(time.Minute), To: machine.Pausing, Cause: "a new image"}})
	s.open("")
	const newBar = `document.querySelectorAll(".moving .pods .available")[1].style.width`
	s.expect(newBar, "58.3333%")
	s.eval(one(".card.moving .toggle") + ".focus()")
	s.click(".card.moving .toggle")
	s.unfold()
	s.awaitText("a new image")
	s.eval("window.untouched = " + one(".card.stalled"))

	w = moving("shop", "web")
	w.Phase, w.Since, w.Slots[1].Desired, w.Slots[1].Available = machine.Draining, time.Now(), 12, 12
	s.history.Store(&[]machine.Transition{{To: machine.Pausing}, {To: machine.Draining}})
	s.Put(w)
	s.await(newBar, "100%")
	s.await(texts(".history li .badge"), "Pausing|Draining")
	s.expect("untouched.isConnected", "true")
	s.expect("document.activeElement.className", "toggle")

	s.Remove("shop", "web")
	s.await(texts("h3"), "shop / checkout")
	s.expectNoErrors()
}

func TestMarkupStaysText(t *testing.T) {
	markup := func(field string) string { return `"'><img src=x onerror=alert(1)><u>` + field + `</u>&amp;#?` }
	w := stalled(markup("namespace"), markup("name"))
	w.Stall = &status.Stall{Reason: machine.Reason(markup("reason")), Message: markup("message"), Next: "run `kubectl " + markup("next") + "`"}
	w.Hold, w.Error, w.Would, w.Handover.Step = markup("hold"), markup("error"), []string{markup("would")}, markup("step")
	w.Slots[0].Images = []string{markup("image") + strings.Repeat("x", 400)}
	w.Handovers = []record.Ending{{Outcome: record.Aborted, Started: ago(time.Hour), OldVersion: markup("version"), Detail: markup("detail")}}
	held := underWay("shop", "it's; held", machine.Held)
	held.Hold = "true"
	s := serve(t, w, held, steady("shop", markup("row")))
	s.PutFindings("shop", []status.Finding{{Finding: markup("finding"), Kind: markup("kind"), Message: markup("fault"), Writer: markup("writer"), Cure: markup("cure")}})
	s.PutRollouts("shop", []status.Rollout{{
		Namespace: "shop", Kind: "Deployment", Name: markup("rollout"), State: status.Stuck, From: []string{markup("from")}, To: []string{markup("to")},
		Problems: []status.Problem{{Cause: markup("why"), Message: markup("problem"), Next: markup("evidence")}},
	}})
	s.SetStoreError(errors.New(markup("store")))
	s.history.Store(&[]machine.Transition{{To: machine.Stalled, Cause: markup("cause"), Counts: [2]machine.Count{{Slot: markup("slot")}}}})
	s.open("")
	s.click(".card.stalled .toggle")
	s.unfold()

	for field := range strings.FieldsSeq("namespace name reason message next hold error would step image row finding kind fault writer cure cause slot rollout from to why problem evidence version detail store") {
		s.awaitText(markup(field))
	}
	s.expect(count("main img, main u"), "0")
	s.expect(texts(".card.waiting code"), `handover continue 'it'\''s; held' -n shop`)
	s.must(chromium.Emulate(380, 800, "light"))
	s.expect("document.documentElement.scrollWidth", "380")
	// Wider than any font, so that the answer does not depend on those installed.
	s.eval(`document.body.style.letterSpacing = "4px"`)
	s.expect("document.documentElement.scrollWidth", "380")
	s.expectNoErrors()

	if _, err := chromium.Eval(`document.body.innerHTML = "<u>x</u>"`); err == nil || !strings.Contains(err.Error(), "TrustedHTML") {
		t.Errorf("the policy should refuse markup from a script, and the browser said: %v", err)
	}
}

func TestFiveThousandWorkloads(t *testing.T) {
	s := serve(t, stalled("zoo", "last"))
	for i := range 4999 {
		s.Put(moving("shop", fmt.Sprintf("app-%04d", i)))
	}
	began := time.Now()
	s.open("")
	s.expect(texts("nav b"), "1|0|0|4,999|0|0")
	s.expect(one("h3")+".textContent", "zoo / last")
	s.expect(count("article"), "50")
	s.awaitText("Showing 50 of 5,000 workloads")

	// The status changes without a break, so only the page's own throttle holds it back.
	s.until("three refreshes", func() bool {
		s.Put(moving("shop", "app-0000"))
		return s.polls.Load() > 3
	})
	if polls, most := s.polls.Load(), 1+int64(time.Since(began)/time.Second); polls > most {
		t.Errorf("%d requests, where one a second allows %d", polls, most)
	}
	s.expect(`performance.getEntriesByType("resource").some((r) => r.decodedBodySize > 64 * 1024)`, "false")

	for _, shown := range []string{"200", "350", "500"} {
		s.click("#more")
		s.await(count("article"), shown)
	}
	s.expect(one("#more")+".hidden", "true")

	s.eval(one("#filter") + ".focus()")
	s.must(chromium.Type("SHOP app-4321"))
	s.await(texts("h3"), "shop / app-4321")
	s.expectNoErrors()
	s.open(s.eval("location.hash"))
	s.expect(texts("h3"), "shop / app-4321")
	s.open("#q=nowhere")
	s.awaitText("Nothing matches.")
}

func TestAStandbyAndALostConnectionAreSaid(t *testing.T) {
	s := serve(t)
	s.open("")
	s.awaitText("No workloads yet")

	s.SetLeader(false)
	s.awaitText("This copy is a standby.", "What you see is what it knew")
	s.must(chromium.Open(s.web.URL + prefix + "/"))
	s.awaitText("This copy is a standby.")
	s.expect(one("main")+".hidden", "true")
	s.SetLeader(true)
	s.Put(stalled("shop", "web"))
	s.await(texts("h3"), "shop / web")
	s.expectNoErrors()

	s.away.Store(true)
	s.web.CloseClientConnections()
	s.awaitText("The coordinator does not answer.", "What you see is", "shop / web")
	s.Put(steady("shop", "web"))
	s.away.Store(false)
	s.await(texts("nav b"), "0|0|0|0|1|0")
	s.expect(one("#notice")+".hidden", "true")
}

func TestLightAndDark(t *testing.T) {
	s := serve(t, fleet()...)
	s.PutFindings("shop", []status.Finding{fight})
	s.PutRollouts("shop", []status.Rollout{stuck("shop", "search-api")})
	s.open("")
	const isDark = `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128`
	for _, scheme := range []string{"light", "dark"} {
		s.must(chromium.Emulate(1080, 1360, scheme))
		s.await(isDark, fmt.Sprint(scheme == "dark"))
		s.photograph("page-" + scheme)
	}
	s.must(chromium.Emulate(1080, 1090, "light"))
	s.await(isDark, "false")
	s.click("#theme")
	s.expect(isDark, "true")
	s.open("")
	s.expect(isDark, "true")
}

func TestBadRequestsAreRefused(t *testing.T) {
	s := serve(t)
	for path, want := range map[string]int{
		"/api/v1/overview?limit=501":                     http.StatusBadRequest,
		"/api/v1/overview?limit=-1":                      http.StatusBadRequest,
		"/api/v1/overview?group=odd":                     http.StatusBadRequest,
		"/api/v1/overview?after=x":                       http.StatusBadRequest,
		"/api/v1/overview?q=" + strings.Repeat("x", 257): http.StatusBadRequest,
		"/api/v1/rollouts?state=odd":                     http.StatusBadRequest,
		"/api/v1/rollouts?after=x":                       http.StatusBadRequest,
		"/static/missing.js":                             http.StatusNotFound,
		"/static/":                                       http.StatusNotFound,
		"/elsewhere":                                     http.StatusNotFound,
	} {
		response, err := http.Get(s.web.URL + prefix + path)
		s.must(err)
		s.must(response.Body.Close())
		if response.StatusCode != want {
			t.Errorf("%s answers %d, want %d", path, response.StatusCode, want)
		}
	}
}
