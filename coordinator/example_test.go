package coordinator_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/handover-dev/handover/coordinator"
)

// An operator runs Handover in its own process, with its own log and registry.
func Example() {
	cluster, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	err = coordinator.Run(ctx, coordinator.Options{
		Cluster:        cluster,
		Registerer:     prometheus.DefaultRegisterer,
		Logger:         slog.Default(),
		NoServer:       true,
		LeaseNamespace: "shop",
		StateDir:       "/var/lib/handover",
	})
	if err != nil {
		log.Print(err)
	}
}

// One of two coordinators that share the work: this one has the shop's Deployments, and serves its own page.
func ExampleOptions() {
	cluster, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	err = coordinator.Run(context.Background(), coordinator.Options{
		Cluster:        cluster,
		Name:           "handover-shop",
		Namespaces:     []string{"shop"},
		Selector:       labels.SelectorFromSet(labels.Set{"team": "shop"}),
		ConfigFile:     "/etc/handover/config.yaml",
		Listen:         ":9848",
		PageHosts:      []string{"handover.example.com"},
		LeaseNamespace: "shop",
		LeaseDuration:  30 * time.Second,
		Registerer:     prometheus.WrapRegistererWith(prometheus.Labels{"shard": "shop"}, prometheus.DefaultRegisterer),
		Log:            zerolog.New(os.Stderr),
		Sidecar:        true, // what would stop the start is logged and tried again
	})
	if err != nil {
		log.Print(err)
	}
}

// Run returns at once if it cannot start, and says what to do.
func ExampleRun_withoutRights() {
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no rights", http.StatusForbidden)
	}))
	defer cluster.Close()

	fmt.Println(coordinator.Run(context.Background(), coordinator.Options{
		Cluster:    &rest.Config{Host: cluster.URL},
		Registerer: prometheus.NewRegistry(),
		Logger:     slog.Default(),
		NoServer:   true,
		DryRun:     true,
	}))
	// Output: no permission: no rights (get deployments.apps); grant it, or name the namespaces that may be read with --namespace
}
