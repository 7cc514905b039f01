package scan

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/input/config"
)

// `handover explain` prints this note too, and has no --observe of its own.
func TestTheNoteOnFightsHasAWholeCommand(t *testing.T) {
	empty := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "keda.sh") {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, "{}")
	}))
	defer empty.Close()
	client, err := kube.NewClient(&rest.Config{Host: empty.URL, QPS: -1})
	if err != nil {
		t.Fatal(err)
	}
	for namespace, want := range map[string]string{"": "`handover check --observe 5m`", "shop": "`handover check --observe 5m -n shop`"} {
		report, err := Cluster{Client: client, Namespace: namespace, Config: &config.Config{}}.Check(t.Context())
		if err != nil || !strings.Contains(strings.Join(report.Notes, "\n"), want) {
			t.Errorf("got %q, %v; want %s", report.Notes, err, want)
		}
	}
}
