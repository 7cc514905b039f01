//go:build e2e

package page

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/handover-dev/handover/internal/output/status"
)

func TestTheFilterFindsWhatPeoplePaste(t *testing.T) {
	crashing, unmounted := stuck("shop", "worker"), stuck("shop", "db")
	crashing.Problems[0].Keywords = "CrashLoopBackOff"
	unmounted.Kind, unmounted.Problems = "StatefulSet", []status.Problem{{Cause: "VolumeMount", Message: `secret "tls-keys" not found.`}}
	s := serve(t, steady("shop", "cart"), stalled("shop", "checkout"), gated("shop", "web"))
	s.PutRollouts("shop", []status.Rollout{unmounted, crashing})
	s.open("")
	for _, search := range [][2]string{
		{"CrashLoopBackOff", "worker"}, {"tls-keys", "db"}, {"deployment/worker", "worker"}, {"sts/db", "db"}, {"deployment.apps/cart-blue", "cart"},
		{"db-2", "db"}, {"pod/worker-7d9c6b5f4-x2k8q", "worker"}, {"cart-blue-5d95f6bb75-x4cnq", "cart"}, {"waiting for approval", "web"},
	} {
		s.filter(search[0])
		s.await(texts("h3"), "shop / "+search[1])
	}
	s.expectNoErrors()
}

func TestALinkOpensItsWorkloadOrSaysThatItIsGone(t *testing.T) {
	var others []status.Workload
	for i := range 60 {
		others = append(others, steady("shop", fmt.Sprintf("app-%02d", i)))
	}
	s := withPast(t, others...)
	s.open("#open=shop/web&open=" + url.QueryEscape("shop/deleted"))
	s.await(texts("article:has(.entry) h3"), "shop / web")
	s.awaitText("shop/deleted is not listed")
	s.expect(count("article"), "51")
}

func TestBackUndoesAFilter(t *testing.T) {
	s := serve(t, steady("shop", "cart"), stalled("shop", "checkout"))
	s.open("")
	s.click("nav .steady")
	s.filter("che")
	s.must(chromium.Type("ck"))
	s.awaitText("Nothing matches")
	s.eval("history.back()")
	s.await(texts("h3")+"+"+one("#filter")+".value", "shop / cart")
	s.eval("history.back()")
	s.await(texts("h3"), "shop / checkout|shop / cart")
}

func TestAStuckRolloutLooksStuckAndItsCardIsReadable(t *testing.T) {
	r, w := stuck("shop", "worker"), steady("shop", "web")
	r.Desired, r.Current, r.Updated, r.Available = 3, 4, 1, 3
	w.Source, w.Phase, w.Protection = status.SourceProtection, "Protecting", "The count is held until 2026-03-09T12:00:00Z."
	s := serve(t, w)
	s.PutRollouts("shop", []status.Rollout{r})
	s.open("")
	s.must(chromium.SetZone("Asia/Tokyo"))
	s.must(chromium.Navigate(s.web.URL + prefix + "/"))
	s.awaitText("21:00:00 GMT+9")
	s.expect(`["old", "available", "failing"].map((part) => document.querySelector("#rollouts .pods ." + part).style.width)`, "75%,0%,25%")
	s.expect(`[...document.querySelectorAll("dt")].every((e) => e.clientHeight < 25 && e.scrollWidth <= e.clientWidth)`, "true")
}
