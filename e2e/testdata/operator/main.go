// Operator is a program of another module that embeds Handover. Like one built on
// controller-runtime, it has a logr logger, a registry, a port and an election of its own.
package main

import (
	"context"
	"flag"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/handover-dev/handover/coordinator"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	kubeconfig, namespace := flag.String("kubeconfig", "", ""), flag.String("namespace", "", "")
	stateDir, listen := flag.String("state-dir", "", ""), flag.String("listen", "", "")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	cluster, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	check(err)

	// The default registry has the Go and process collectors already.
	listener, err := net.Listen("tcp", *listen)
	check(err)
	go func() { check(http.Serve(listener, promhttp.Handler())) }()

	won := make(chan context.Context)
	go leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: *namespace, Name: "operator"}, LockConfig: resourcelock.ResourceLockConfig{Identity: "operator"},
			Client: kubernetes.NewForConfigOrDie(cluster).CoordinationV1(),
		},
		LeaseDuration: time.Minute, RenewDeadline: 40 * time.Second, RetryPeriod: 5 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(term context.Context) { won <- term }, OnStoppedLeading: func() {}},
	})
	check(coordinator.Run(<-won, coordinator.Options{
		Cluster: cluster, Namespaces: []string{*namespace}, StateDir: *stateDir,
		Registerer: prometheus.DefaultRegisterer,
		Logger:     slog.New(logr.ToSlogHandler(logger.WithValues("component", "handover"))),
		// The address is taken, so Run would fail if it opened a port.
		NoServer: true, Listen: *listen,
	}))
}
