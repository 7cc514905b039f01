//go:build e2e

package page

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/handover-dev/handover/internal/output/status"
)

func threeRollouts() []status.Rollout {
	rolling, paused := stuck("shop", "api"), stuck("shop", "db")
	rolling.State, rolling.Problems[0].Cause = status.Rolling, "ProbeFailing"
	paused.Kind, paused.State, paused.Problems = "StatefulSet", status.RolloutPaused, nil
	return []status.Rollout{rolling, paused, stuck("shop", "worker")}
}

func TestRolloutsAreListedWithTheirCauses(t *testing.T) {
	s := serve(t)
	s.PutRollouts("shop", threeRollouts())
	s.open("")
	s.expect(texts("nav b"), "0|1|1|1|0|0")
	s.expect(texts("#rollouts h3, #rollouts .badge, #rollouts .reason"), "shop / worker|Stuck|CrashLoop|shop / db|Paused|shop / api|Rolling")
	s.expect(texts(".card.unhealthy code"), "kubectl logs worker-7d9c6b5f4-x2k8q -c app --previous -n shop|handover explain deployment/worker -n shop")
	s.expect("document.title", "1 unhealthy · Handover")
	s.awaitText("worker:3.1 → worker:3.2", "(4 pods)", "keeps exiting with code 1", "6/8, 4 updated", ", began ")
	s.filter("crashloop")
	s.await(texts("h3"), "shop / worker")
	s.expectNoErrors()
}

func TestTheRouteOfRolloutsFilters(t *testing.T) {
	s := serve(t)
	s.PutRollouts("shop", threeRollouts())
	for query, want := range map[string]string{"": "api db worker", "state=stuck": "worker", "kind=statefulset": "db", "namespace=shop&name=api": "api", "namespace=other": ""} {
		response, err := http.Get(s.web.URL + prefix + "/api/v1/rollouts?" + query)
		s.must(err)
		var list status.List
		s.must(errors.Join(json.NewDecoder(response.Body).Decode(&list), response.Body.Close()))
		var names []string
		for _, r := range list.Rollouts {
			names = append(names, r.Name)
		}
		if got := strings.Join(names, " "); got != want || !list.Leader || list.Rollouts == nil {
			t.Errorf("%q lists %q, want %q: %+v", query, got, want, list)
		}
	}
}

func TestAWorkloadAtRestWithoutPodsIsUnhealthy(t *testing.T) {
	w := steady("shop", "web")
	w.Slots[0].Desired, w.Slots[0].Available = 3, 0
	s := serve(t, steady("shop", "cart"), w)
	s.open("")
	s.expect(texts("nav b"), "0|1|0|0|1|0")
	s.expect(texts("#cards .badge, #cards code"), "Unhealthy|handover explain deployment/web-blue -n shop")

	slot := stuck("shop", "web-blue")
	slot.State, slot.Workload = status.Short, "web"
	s.PutRollouts("shop", []status.Rollout{slot})
	s.await(texts("#cards .reason, #cards code"), "CrashLoop|"+slot.Problems[0].Next)
	s.expect(texts("h3"), "shop / web|shop / cart")
	s.expectNoErrors()
}

func TestARejectedReleaseAndAFailingStoreAreSaid(t *testing.T) {
	w := steady("shop", "web")
	w.Rejected = "web-green"
	s := serve(t, w)
	s.SetStoreError(errors.New("no space left on device"))
	s.open("")
	s.awaitText("the release on web-green was rolled back or aborted", "handover continue web -n shop", "Cannot save history and timers", "no space left on device")
	s.SetStoreError(nil)
	s.await(one("#notice")+".hidden", "true")
}

func TestAFirstRunShowsFindingsWithAgeAndCommandBesideTheHint(t *testing.T) {
	marked, trailing := fight, fight
	marked.Name, marked.Cure = "n", "run `kubectl scale deployment n --replicas 0`; then wait"
	trailing.Name, trailing.Cure = "o", "make it look again: kubectl annotate milvus o -n shop look=now"
	s := serve(t)
	s.PutFindings("shop", []status.Finding{fight, marked, trailing})
	s.open("")
	s.expect(texts("#findings .command code"),
		"kubectl describe deployment mailer -n shop|kubectl scale deployment n --replicas 0 -n shop|kubectl annotate milvus o -n shop look=now")
	s.expect(count("#findings .age"), "3")
	s.awaitText("seen for", "No workloads yet", "handover.dev/workload=web")
	s.expectNoErrors()
}
