package kubecache

import (
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/handover-dev/handover/internal/clients/kube"
)

func TestMain(m *testing.M) {
	// One of them sleeps by a moment of the real clock, which in a test's own time is decades ahead.
	utilruntime.ErrorHandlers = nil
	os.Exit(m.Run())
}

// refuser answers every request with one code, and counts them.
type refuser struct {
	code     int
	requests atomic.Int32
}

func (r *refuser) RoundTrip(*http.Request) (*http.Response, error) {
	r.requests.Add(1)
	return &http.Response{StatusCode: r.code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(""))}, nil
}

// in counts the requests of a stretch of the test's own time.
func (r *refuser) in(stretch time.Duration) int32 {
	synctest.Wait()
	before := r.requests.Load()
	time.Sleep(stretch)
	synctest.Wait()
	return r.requests.Load() - before
}

func TestAnAbsentKindIsLookedForOnlyAfterASignOfAnInstall(t *testing.T) {
	knative := sets.New(kube.KnativeServing)
	type look func(*testing.T, *Cache) (use func())
	keda := func(t *testing.T, c *Cache) func() {
		c.watchScaledObjects(t.Context(), "", func(_, _ *kube.HPA) {}, func() {})
		return func() {
			c.HPAs.Put(&kube.HPA{Meta: kube.Meta{Namespace: "shop", Name: "keda-hpa-web"}, Controller: &kube.Ref{Kind: "ScaledObject", Name: "web"}})
			c.signs.note()
		}
	}
	guards := func(t *testing.T, c *Cache) func() {
		infos := c.ScaleInfoCache(t.Context(), &ScaleInfoHandlers{Object: func(_, _ *kube.ScaleInfo) {}, Kind: func(schema.GroupKind, error) {}})
		infos.Need("", knative)
		return func() { infos.Need("shop", knative) }
	}
	for name, c := range map[string]struct {
		code int
		look look
	}{"no KEDA": {http.StatusNotFound, keda}, "no right to KEDA": {http.StatusForbidden, keda}, "no Knative": {http.StatusNotFound, guards}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &refuser{code: c.code}
				client, err := kube.NewClient(&rest.Config{Host: "http://127.0.0.1", Transport: server, QPS: -1})
				if err != nil {
					t.Fatal(err)
				}
				cache := New(client, nil)
				use := c.look(t, cache)
				expect := func(when string, stretch time.Duration, least, most int32) {
					t.Helper()
					if got := server.in(stretch); got < least || got > most {
						t.Errorf("%s: %d requests in %s, want %d to %d", when, got, stretch, least, most)
					}
				}
				expect("at rest", 9*time.Minute, 0, 0)
				expect("with no sign at all", time.Hour, 5, 6)
				cache.signs.note()
				expect("after a sign", 70*time.Second, 7, 9)
				expect("at rest again", 9*time.Minute, 0, 0)
				use()
				expect("while something leads to it", 8*time.Minute, 59, 61)
			})
		})
	}
}
