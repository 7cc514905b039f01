//go:build e2e

// Package page tests the page at / in Chromium, against the real HTTP server over a status that the tests fill,
// and against real copies where the coordinator has to notice something.
package page

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/handover-dev/handover/e2e/internal/browser"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/server"
	"github.com/handover-dev/handover/internal/output/status"
)

// prefix is what the API server's proxy puts in front. Nothing is served outside it.
const prefix = "/api/v1/namespaces/ops/pods/handover-0:9847/proxy"

// chromium is shared, since its start costs more than any test. So no test is parallel.
var chromium *browser.Browser

func TestMain(m *testing.M) { os.Exit(run(m)) }

func run(m *testing.M) int {
	dir, err := os.MkdirTemp("", "handover-chromium-")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		chromium, err = browser.Start(context.Background(), dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer chromium.Stop()
	return scenario.Main(m)
}

type site struct {
	*testing.T
	*status.Latest
	web     *httptest.Server
	history atomic.Pointer[[]machine.Transition]
	away    atomic.Bool
	polls   atomic.Int64
}

// serve starts a leader with these workloads.
func serve(t *testing.T, workloads ...status.Workload) *site {
	s := &site{T: t, Latest: status.NewLatest("handover")}
	s.SetLeader(true)
	for _, w := range workloads {
		s.Put(w)
	}
	s.history.Store(&[]machine.Transition{})
	routes := http.StripPrefix(prefix, server.New(server.Sources{
		Latest: s.Latest, Metrics: http.NotFoundHandler(), Asked: func() {},
		History: func(string, string) ([]machine.Transition, error) { return *s.history.Load(), nil },
	}).Handler)
	s.web = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/overview") {
			s.polls.Add(1)
		}
		if s.away.Load() {
			http.Error(w, "no endpoints", http.StatusServiceUnavailable)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		s.must(chromium.Open("about:blank"))
		s.web.CloseClientConnections()
		s.web.Close()
	})
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) open(fragment string) {
	s.Helper()
	s.must(chromium.Open(s.web.URL + prefix + "/" + fragment))
	s.await(`document.body?.dataset.state`, "live")
}

func (s *site) eval(expression string) string {
	s.Helper()
	value, err := chromium.Eval(expression)
	s.must(err)
	return value
}

func (s *site) until(what string, met func() bool) {
	s.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !met(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain for %s; errors: %q; the page says:\n%.3000s", what, chromium.Errors, s.eval("document.body.innerText"))
		}
	}
}

func (s *site) await(expression, want string) {
	s.Helper()
	s.until(expression+" to be "+want, func() bool { return s.eval(expression) == want })
}

func (s *site) expect(expression, want string) {
	s.Helper()
	if got := s.eval(expression); got != want {
		s.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// awaitText waits until the texts are visible.
func (s *site) awaitText(parts ...string) {
	s.Helper()
	for _, part := range parts {
		s.until(part, func() bool { return strings.Contains(s.eval("document.body?.innerText"), part) })
	}
}

func (s *site) click(selector string) {
	s.Helper()
	s.eval(one(selector) + ".click()")
}

// unfold waits for transitions, and shows them.
func (s *site) unfold() {
	s.Helper()
	s.await(count("details")+" > 0", "true")
	s.eval(`document.querySelectorAll("details:not([open]) summary").forEach((e) => e.click())`)
}

func (s *site) filter(words string) {
	s.Helper()
	s.eval(one("#filter") + ".select()")
	s.must(chromium.Type(words))
}

func (s *site) photograph(name string) {
	s.Helper()
	if *screenshots != "" {
		png, err := chromium.Screenshot()
		s.must(err)
		s.must(os.WriteFile(filepath.Join(*screenshots, name+".png"), png, 0o644))
	}
}

func (s *site) expectNoErrors() {
	s.Helper()
	if len(chromium.Errors) > 0 {
		s.Errorf("the page logged %q", chromium.Errors)
	}
}

func one(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

func count(selector string) string {
	return fmt.Sprintf("document.querySelectorAll(%q).length", selector)
}

// texts joins the text of each match with a bar.
func texts(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].map((e) => e.textContent).join('|')", selector)
}
