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

	"github.com/prometheus/client_golang/prometheus"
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
