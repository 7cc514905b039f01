package workload

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// slowPods is an API server whose one Deployment is given a count while its pods are being listed.
type slowPods struct {
	meanwhile  int32
	replicas   atomic.Int32
	generation atomic.Int32
}

func (s *slowPods) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	var body string
	switch path.Base(r.URL.Path) {
	case "pods":
		time.Sleep(2 * freshFor)
		if s.replicas.Swap(s.meanwhile) != s.meanwhile {
			s.generation.Add(1)
		}
		body = `{"apiVersion":"v1","kind":"PodList"}`
	case "replicasets":
		body = `{"apiVersion":"apps/v1","kind":"ReplicaSetList"}`
	default:
		body = fmt.Sprintf(`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"blue","namespace":"shop","generation":%[1]d},
			"spec":{"replicas":%[2]d,"selector":{"matchLabels":{"app":"web"}}},"status":{"observedGeneration":%[1]d}}`, s.generation.Load(), s.replicas.Load())
	}
	_, err := w.WriteString(body)
	return w.Result(), err
}

func TestRefreshReadsAgainAfterASlowListOfPods(t *testing.T) {
	for name, c := range map[string]struct {
		before, meanwhile int32
		lagging           bool
	}{
		"raised meanwhile":       {3, 4, false},
		"cut before":             {2, 2, false},
		"cut meanwhile":          {3, 2, true},
		"cut before and further": {2, 1, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := &slowPods{meanwhile: c.meanwhile}
			server.replicas.Store(c.before)
			client, err := kube.NewClient(&rest.Config{Host: "http://127.0.0.1", Transport: server})
			if err != nil {
				t.Fatal(err)
			}
			state := machine.State{Handover: &machine.Handover{ExpectedPods: map[string]int32{"blue": 3}}}
			cached := Objects{Key: Key{Namespace: "shop", Name: "web"}, Names: [2]string{"blue"}, cut: state.MayGetLatePods}
			fresh, err := cached.Refresh(t.Context(), client, true)
			if err != nil {
				t.Fatal(err)
			}
			if slot := fresh.slot(0); slot.Spec != c.meanwhile || slot.Lagging != c.lagging {
				t.Errorf("%s: the count is %d, and lagging is %t", name, slot.Spec, slot.Lagging)
			}
		})
	}
}
