package scenario

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/tools"
)

var (
	// errorRatio is what the application would export.
	errorRatio       = prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "error_ratio"}, []string{"namespace", "slot"})
	sharedPrometheus = sync.OnceValues(startPrometheus)
)

// Prometheus returns the address of a real one, which scrapes what SetErrorRatio sets.
func (s *Scenario) Prometheus() string {
	s.Helper()
	address, err := sharedPrometheus()
	s.Must(err)
	return address
}

// SetErrorRatio sets the series error_ratio of the namespace. Its label slot names a Deployment or a ReplicaSet.
func (s *Scenario) SetErrorRatio(slot string, ratio float64) {
	errorRatio.WithLabelValues(s.Namespace, slot).Set(ratio)
}

func startPrometheus() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	program, err := tools.Path(ctx, tools.Prometheus)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "handover-prometheus-")
	if err != nil {
		return "", err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(errorRatio)
	exporter := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	var process *plane.Process
	atExit(func() error {
		process.Kill()
		exporter.Close()
		return os.RemoveAll(dir)
	})

	config := filepath.Join(dir, "prometheus.yaml")
	text := fmt.Appendf(nil, "scrape_configs: [{job_name: app, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", exporter.Listener.Addr())
	if err := os.WriteFile(config, text, 0o600); err != nil {
		return "", err
	}
	port, err := plane.FreePort()
	if err != nil {
		return "", err
	}
	cmd := exec.Command(program, "--config.file="+config, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+plane.Address(port))
	if process, err = plane.StartProcess(cmd, filepath.Join(dir, "log")); err != nil {
		return "", err
	}
	address := "http://" + plane.Address(port)
	client, err := api.NewClient(api.Config{Address: address, Client: http.DefaultClient})
	if err != nil {
		return "", err
	}
	return address, process.Await(ctx, func(ctx context.Context) error {
		_, err := promv1.NewAPI(client).Targets(ctx)
		return err
	})
}
