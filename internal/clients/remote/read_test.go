package remote

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/handover-dev/handover/internal/output/status"
)

func TestADeadShardHidesOnlyItsOwnWorkloads(t *testing.T) {
	serve := func(handler http.HandlerFunc) Leaders {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return At(server.URL)
	}
	live := serve(func(w http.ResponseWriter, r *http.Request) {
		list := status.List{Coordinator: "live", Leader: true, Revision: 1}
		if r.URL.Query().Get("name") != "other" {
			list.Workloads = []status.Workload{{Namespace: "shop", Name: "web"}}
		}
		_ = json.NewEncoder(w).Encode(list)
	})
	failing := serve(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	hanging := serve(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

	all := Leaders{failing[0], hanging[0], live[0]}
	list, err := all.List(t.Context(), status.Filter{Namespace: "shop", Name: "web"})
	if err != nil || len(list.Workloads) != 1 || list.Coordinator != "live" || len(all.answering()) != 1 {
		t.Errorf("the live shard's workload: %+v, %v", list, err)
	}
	for _, filter := range []status.Filter{{}, {Name: "web"}, {Namespace: "shop", Name: "other"}} {
		if _, err := (Leaders{failing[0], live[0]}).List(t.Context(), filter); !errors.Is(err, ErrNoLeader) {
			t.Errorf("%+v may be on the dead shard, and the error is %v", filter, err)
		}
	}
}
