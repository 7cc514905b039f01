package coordinator

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"k8s.io/client-go/rest"
)

func leaderSeries(t *testing.T, registry prometheus.Gatherer) int {
	t.Helper()
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == "handover_leader" {
			return len(family.GetMetric())
		}
	}
	return 0
}

func TestMetricsJoinAnOperatorsRegistryAndLeaveIt(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for range 2 {
		c := standby(t, Options{Registerer: registry})
		during := leaderSeries(t, registry)
		c.close()
		if after := leaderSeries(t, registry); during != 1 || after != 0 {
			t.Errorf("handover_leader has %d series during a run, and %d after it", during, after)
		}
	}
}

func TestTwoCoordinatorsInOneRegistryNeedLabels(t *testing.T) {
	registry := prometheus.NewRegistry()
	shard := func(name string) prometheus.Registerer {
		return prometheus.WrapRegistererWith(prometheus.Labels{"shard": name}, registry)
	}
	standby(t, Options{Registerer: shard("east")})
	standby(t, Options{Registerer: shard("west")})
	err := Run(t.Context(), Options{Cluster: &rest.Config{Host: "127.0.0.1:0"}, Registerer: shard("east"), StateDir: t.TempDir(), NoServer: true})
	if err == nil || !strings.Contains(err.Error(), "WrapRegistererWith") {
		t.Errorf("a second east: %v", err)
	}
	if series := leaderSeries(t, registry); series != 2 {
		t.Errorf("handover_leader has %d series", series)
	}
}

// Importing prometheus/common/config is one way to break this.
func TestNoGlobalHandlerIsRegistered(t *testing.T) {
	for _, path := range []string{"/debug/requests", "/debug/pprof/"} {
		if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, path, nil)); pattern != "" {
			t.Errorf("a dependency serves %s on the default mux of a program that embeds Handover", pattern)
		}
	}
}
