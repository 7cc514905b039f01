// Package server is Handover's HTTP interface. It is read-only.
package server

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/page"
	"github.com/handover-dev/handover/internal/output/status"
)

const (
	// longestWait bounds a request that waits for a change. The page gets pageWait, so that it notices a copy that hangs.
	longestWait = 10 * time.Second
	pageWait    = 2 * time.Second
	maxHeader   = 16 << 10
)

// Sources are what the routes serve.
type Sources struct {
	Latest  *status.Latest
	Metrics http.Handler
	// PageHosts are the host names under which the page and the API answer beyond loopback.
	PageHosts []string
	// Asked hears of each request.
	Asked func()
	// Ready says why the copy is not ready, or nil.
	Ready   func() error
	History func(namespace, name string) ([]machine.Transition, error)
}

// New returns the server, not yet listening.
func New(sources Sources) *http.Server {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", sources.Metrics)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	mux.HandleFunc("GET /readyz", sources.ready)
	private := http.NewServeMux()
	private.HandleFunc("GET /api/v1/workloads", sources.workloads)
	private.HandleFunc("GET /api/v1/workloads/{namespace}/{name}/history", sources.history)
	private.HandleFunc("GET /api/v1/overview", sources.overview)
	private.HandleFunc("GET /api/v1/rollouts", sources.rollouts)
	page.Register(private)
	mux.Handle("GET /", sources.private(private))
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Content-Type-Options", "nosniff")
			sources.Asked()
			mux.ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: maxHeader,
	}
}

func (s Sources) ready(w http.ResponseWriter, _ *http.Request) {
	if err := s.Ready(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte("ok\n"))
}

// awaitChange waits as the parameter after asks. If that is bad, it answers and returns false.
func (s Sources) awaitChange(w http.ResponseWriter, r *http.Request, longest time.Duration) bool {
	if after := r.URL.Query().Get("after"); after != "" {
		revision, err := strconv.ParseUint(after, 10, 64)
		if err != nil {
			http.Error(w, "after must be the revision of an earlier answer", http.StatusBadRequest)
			return false
		}
		ctx, cancel := context.WithTimeout(r.Context(), longest)
		s.Latest.Await(ctx, revision)
		cancel()
	}
	return true
}

func (s Sources) workloads(w http.ResponseWriter, r *http.Request) {
	if query := r.URL.Query(); s.awaitChange(w, r, longestWait) {
		reply(w, s.Latest.List(status.Filter{Namespace: query.Get("namespace"), Name: query.Get("name")}))
	}
}

func (s Sources) history(w http.ResponseWriter, r *http.Request) {
	namespace, name := r.PathValue("namespace"), r.PathValue("name")
	workloads := s.Latest.List(status.Filter{Namespace: namespace, Name: name}).Workloads
	if len(workloads) == 0 {
		http.Error(w, "this copy leads no such workload", http.StatusNotFound)
		return
	}
	transitions, err := s.History(namespace, name)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	reply(w, status.History{Handovers: workloads[0].Handovers, Statements: workloads[0].Statements, Transitions: transitions})
}

func reply[T status.List | status.Overview | status.History | rolloutList](w http.ResponseWriter, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(body) // it fails only when the client has gone
}
