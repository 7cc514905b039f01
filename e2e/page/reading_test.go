//go:build e2e

package page

import (
	"fmt"
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

// withPast serves a workload with two handovers behind it, and others.
func withPast(t *testing.T, others ...status.Workload) *site {
	at := func(minutes int) time.Time { return time.Date(2026, 3, 9, 12, minutes, 0, 0, time.UTC) }
	w := steady("shop", "web")
	w.Handovers = []record.Ending{
		{Outcome: record.Completed, Started: at(0), Ended: at(3), OldVersion: "web:1.7", NewVersion: "web:1.8"},
		{Outcome: record.RolledBack, Started: at(20), Ended: at(32), OldVersion: "web:1.8", NewVersion: "web:1.9", Cause: "ImagePull", Detail: "manifest unknown"},
	}
	s := serve(t, append(others, w)...)
	var past []machine.Transition
	for i, phase := range []machine.Phase{machine.Pausing, machine.Steady, machine.Pausing, machine.RollingBack, machine.Steady} {
		past = append(past, machine.Transition{
			At: at([]int{0, 3, 20, 30, 32}[i]), To: phase, Cause: "web-green has a new image, so the replicas belong there",
			Counts: [2]machine.Count{{Slot: "web-blue", Desired: 6, Available: 6}, {Slot: "web-green", Desired: 2}},
		})
	}
	s.history.Store(&past)
	return s
}

func TestHistoryHasAnEntryForEachHandoverAndFitsAPhone(t *testing.T) {
	s := withPast(t)
	s.open("")
	s.must(chromium.SetZone("Asia/Tokyo"))
	s.eval("location.reload()")
	s.await(`performance.getEntriesByType("navigation")[0]?.type + " " + document.body?.dataset.state`, "reload live")
	s.click(".toggle")
	s.unfold()
	s.expect(texts(".entry .outcome, .entry .versions, .entry p"), "rolled back|web:1.8 → web:1.9|ImagePull: manifest unknown|completed|web:1.7 → web:1.8")
	s.awaitText("21:20:00 GMT+9, took 12m", "21:00:00 GMT+9, took 3m")
	s.expect(texts(".entry:first-child li .badge"), "Pausing|RollingBack|Steady")
	s.expect(texts(".entry:last-child li .badge"), "Pausing|Steady")
	s.must(chromium.Emulate(1080, 700, "light"))
	s.photograph("history")

	s.must(chromium.Emulate(390, 1200, "light"))
	s.expect(`[document.documentElement, ...document.querySelectorAll(".history, .history *")].some((e) => e.scrollWidth > e.clientWidth && e.clientWidth > 0)`, "false")
	s.expect(`[...document.querySelectorAll(".history li > :last-child")].every((e) => e.clientWidth > 250)`, "true")
	s.photograph("phone")
	s.expectNoErrors()
}

func TestTheAddressHoldsTheView(t *testing.T) {
	others := []status.Workload{steady("zoo", "other"), moving("shop", "moving")}
	for i := range 60 {
		others = append(others, steady("shop", fmt.Sprintf("app-%02d", i)))
	}
	s := withPast(t, others...)
	s.open("")
	s.filter("shop")
	s.click("nav .steady")
	s.awaitText("Showing 50 of 61")
	s.click("#more")
	s.await(count("article"), "61")
	s.click("article:last-child .toggle")

	s.open(s.eval("location.hash"))
	s.await(count(".entry"), "2")
	s.expect(count("article"), "61")
	s.expect(one("#filter")+".value", "shop")
	s.expect(texts("article:has(.history) h3"), "shop / web")
	s.expect(one("article:has(.history)")+".getBoundingClientRect().top < innerHeight", "true")
	s.expectNoErrors()
}

func TestAnUpdateMovesNeitherTheViewNorTheFocus(t *testing.T) {
	var others []status.Workload
	for i := range 20 {
		others = append(others, steady("shop", fmt.Sprintf("app-%02d", i)), steady("zoo", fmt.Sprintf("app-%02d", i)))
	}
	s := withPast(t, others...)
	s.open("#open=shop/web")
	s.must(chromium.Emulate(1080, 700, "light"))
	s.unfold()
	s.eval("window.focused = " + one(".entry:last-child summary"))
	s.eval(`(focused.focus(), focused.scrollIntoView({block: "center"}))`)
	s.eval("window.before = focused.getBoundingClientRect().top")

	// A card appears far above, and the workload that is being read changes too.
	s.Put(stalled("shop", "app-00"))
	web := s.List(status.Filter{Name: "web"}).Workloads[0]
	web.Slots = []status.Slot{{Name: "web-blue", Desired: 7, Available: 7}, web.Slots[1]}
	s.Put(web)
	s.awaitText("PodsNotReady", "7/7")
	s.expect("Math.abs(focused.getBoundingClientRect().top - before) < 2", "true")
	s.expect("document.activeElement === focused", "true")
	s.expect(count("details[open]"), "2")

	// The focus follows a workload into another section, and the view does not.
	s.eval(one(`[data-key="zoo/app-00"] .toggle`) + ".focus({preventScroll: true})")
	s.Put(moving("zoo", "app-00"))
	s.awaitText("Transferring")
	s.expect(`document.activeElement.closest("#cards article")?.dataset.key`, "zoo/app-00")
	s.expect("Math.abs(focused.getBoundingClientRect().top - before) < 2", "true")
	s.expectNoErrors()
}

func TestWithoutTheServerTheFilterWorksAndErrorsClearAfterwards(t *testing.T) {
	s := withPast(t, steady("shop", "cart"), stalled("shop", "checkout"))
	s.PutRollouts("shop", threeRollouts())
	s.PutFindings("shop", []status.Finding{fight})
	s.open("")
	searches := []string{"podsnotready", "crashloop", "replicafight", "CART:1.9", "statefulset", "shop/web"}
	served := map[string]string{}
	for _, words := range searches {
		s.open("#q=" + words)
		served[words] = s.eval(texts("nav b, h3"))
	}
	s.open("")

	s.away.Store(true)
	s.web.CloseClientConnections()
	s.awaitText("The coordinator does not answer.")
	for _, words := range searches {
		s.filter(words)
		s.await(texts("nav b, h3"), served[words])
	}
	s.click(".toggle")
	s.awaitText("No history")

	s.away.Store(false)
	s.await(count(".entry"), "2")
	s.expect(one("#notice")+".hidden", "true")
	s.expect(texts("h3"), "shop / web")
}
