//go:build e2e

package faults

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

func TestABugInOneWorkloadGivesItsAutoscalerBackAndSparesTheOthers(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.LoneHPA)
	other := s.Pair(scenario.PairOptions{Name: "other", Replicas: 2})
	bug := filepath.Join(t.TempDir(), "bug")
	handover := s.run(scenario.RunOptions{Env: []string{"HANDOVER_FAIL_DECIDE=" + bug}})
	handover.AwaitSeen(other)
	s.midway(handover)

	s.Must(os.WriteFile(bug, []byte(s.web.Name), 0o600))
	s.web.Annotate(blue, "example.com/touched", "true")
	scenario.MustContain(t, handover.AwaitStall(s.web, "InternalError").Message, "an injected bug")
	s.web.AwaitHPAOn(blue)
	handover.AwaitMetric(1, "handover_workload_stalled", `reason="InternalError"`)
	mark := other.Mark()
	other.Release(green, "other:7")
	handover.AwaitEnd(other, mark, green)

	s.Must(os.Remove(bug))
	s.finish(handover)
}

func TestNoWriteFollowsAnUnknownAnswerUnread(t *testing.T) {
	t.Parallel()
	for _, code := range []int{http.StatusInternalServerError, http.StatusGatewayTimeout} {
		t.Run(http.StatusText(code), func(t *testing.T) {
			t.Parallel()
			s := newStory(t, scenario.HPAPerSlot)
			handover := s.run(scenario.RunOptions{})
			var unread atomic.Bool
			var blind atomic.Int32
			handover.Proxy.Inject(proxy.And(proxy.Verb("get"), proxy.Resource("deployments")), proxy.Before(func(proxy.Request) proxy.Verdict {
				unread.Store(false)
				return proxy.Pass
			}))
			handover.Proxy.Inject(proxy.WorkloadWrites, func(w http.ResponseWriter, r *http.Request, request proxy.Request, next http.Handler) {
				if unread.Swap(true) {
					blind.Add(1)
				}
				next.ServeHTTP(httptest.NewRecorder(), r)
				proxy.Fail(code, metav1.StatusReasonUnknown)(w, r, request, next)
			})
			s.web.Release(green, "shop:2")
			s.finish(handover)
			if blind.Load() > 0 {
				t.Errorf("%d writes came after an unknown answer, with no read between", blind.Load())
			}
		})
	}
}
