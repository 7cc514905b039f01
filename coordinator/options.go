package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/logging"
)

const (
	// defaultQPS replaces client-go's 5, at which the write that resumes an HPA
	// would queue behind the reads of every other workload.
	defaultQPS = 500
	// shortestLease keeps a leader's deadline inside the whole seconds that a Lease holds.
	shortestLease = 2 * time.Second
)

// Options configure Run. Only Cluster is required.
type Options struct {
	// Cluster is not changed. With no QPS, the limit is 500 requests a second.
	Cluster *rest.Config
	// Name is written into records, and names the Lease. Empty is "handover".
	Name string
	// Namespaces is empty for all.
	Namespaces []string
	// Selector, unless nil, narrows the work to the Deployments, StatefulSets, DaemonSets and Jobs that it matches.
	Selector labels.Selector
	// ConfigFile may be empty.
	ConfigFile string
	// StateDir is the store's folder. Empty is $XDG_STATE_HOME/NAME, or ~/.local/state/NAME.
	StateDir string
	// Listen is the address of the HTTP server. Empty is ":9847".
	Listen string
	// PageHosts are host names under which the page and the HTTP API answer on every address, with no login;
	// "*" is any. With none they answer only on loopback, and other addresses serve only metrics and probes.
	PageHosts []string
	// NoServer opens no port, and so leaves out the page, the HTTP API and the probes.
	NoServer bool
	// LeaseNamespace is empty for no election. A caller with an election of its
	// own leaves it so, and passes Run a context that ends with its leadership.
	LeaseNamespace string
	// LeaseDuration is at least 2 seconds. Zero is 15 seconds.
	LeaseDuration time.Duration
	// DryRun writes nothing: not to the cluster, and not to the store.
	DryRun bool
	// Sidecar reports and retries whatever would stop the start, other than invalid Options.
	Sidecar bool
	// Log is silent if it is the zero value.
	Log zerolog.Logger
	// Logger, unless nil, takes the place of Log. For a logr.Logger, pass
	// slog.New(logr.ToSlogHandler(logger)).
	Logger *slog.Logger
	// Registerer, unless nil, has the handover_ metrics for as long as Run runs.
	// It gets no Go or process collector.
	Registerer prometheus.Registerer
}

// complete fills in the defaults, and refuses what cannot work.
func (o Options) complete() (Options, error) {
	if o.Cluster == nil {
		return o, errors.New("Options.Cluster is nil; pass the rest.Config of the cluster")
	}
	o.Cluster = rest.CopyConfig(o.Cluster)
	o.Cluster.QPS = cmp.Or(o.Cluster.QPS, defaultQPS)
	o.Cluster.Burst = cmp.Or(o.Cluster.Burst, max(1, int(2*o.Cluster.QPS)))
	o.Name, o.Listen = cmp.Or(o.Name, config.DefaultName), cmp.Or(o.Listen, config.DefaultListen)
	o.LeaseDuration = cmp.Or(o.LeaseDuration, config.DefaultLeaseDuration)
	if o.LeaseNamespace != "" && o.LeaseDuration < shortestLease {
		return o, fmt.Errorf("Options.LeaseDuration is %s, and must be at least %s", o.LeaseDuration, shortestLease)
	}
	// No namespace is watched twice.
	o.Namespaces = slices.Compact(slices.Sorted(slices.Values(o.Namespaces)))
	if slices.Contains(o.Namespaces, metav1.NamespaceAll) {
		o.Namespaces = nil
	}
	if o.Logger != nil {
		o.Log = logging.Into(o.Logger)
	}
	if o.Selector == nil {
		o.Selector = labels.Everything()
	}
	if o.StateDir == "" {
		home, _ := os.UserHomeDir() // with no home, the working folder serves
		o.StateDir = filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), o.Name)
	}
	return o, nil
}
