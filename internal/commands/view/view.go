// Package view is what a command knows of a cluster. It needs nothing but the API server and the caller's own rights.
// Where a coordinator answers, the same questions get fuller answers: with its config, its timers and what it has seen over time.
package view

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
)

// Options say which cluster, and which coordinator.
type Options struct {
	// Connect is called when the API server is first needed.
	Connect func() (*rest.Config, error)
	// Namespace is the one that the caller has named, if any, and DefaultNamespace that of the kubeconfig.
	Namespace, DefaultNamespace string
	// Address is a coordinator's, if it is not to be found by its Lease. LeaseNamespace is where to look for that, if not everywhere.
	Address, LeaseNamespace string
	// ConfigFile is the coordinator's, for when it does not answer.
	ConfigFile string
	// LocalPort is where a port-forward to a coordinator listens. Zero is any free port.
	LocalPort uint16
}

// Cluster is one command's view. It is not safe for concurrent use.
type Cluster struct {
	Options
	// Client reaches the API server. In a view from [Cluster.Once] or [Cluster.Watch] it is only for reading.
	Client func() (*kube.Client, error)
	// Config is that of ConfigFile. With none it assumes the Milvus profile.
	Config func() (*config.Config, error)

	coordinators *coordinators
	// remembers says that Client lists nothing twice. Changed is nil unless it also watches.
	remembers bool
	changed   chan struct{}
	empty     *emptyNamespace
}

// New makes no request.
func New(options Options) *Cluster {
	c := &Cluster{Options: options, empty: &emptyNamespace{}}
	c.Client = sync.OnceValues(func() (*kube.Client, error) {
		cluster, err := options.Connect()
		if err != nil {
			return nil, err
		}
		return kube.NewClient(cluster)
	})
	c.Config = sync.OnceValues(func() (*config.Config, error) {
		if options.ConfigFile == "" {
			return guessedConfig(), nil
		}
		return config.Load(options.ConfigFile)
	})
	c.coordinators = newCoordinators(options, c.Client)
	return c
}

func guessedConfig() *config.Config {
	return &config.Config{Guessed: true, Profiles: []config.Profile{config.ProfileMilvus}}
}

// Once returns a view for one look, which lists each kind only once however many questions need it.
// A view that remembers already is returned as it is.
func (c *Cluster) Once() *Cluster {
	if c.remembers {
		return c
	}
	return c.reading((*kube.Client).Remembering)
}

// Watch returns a view that watches keep current until ctx ends, so that a question costs no request. See [Cluster.AwaitChange].
// One kind may be a moment behind another, so confirm with [Cluster.Once] what cannot be taken back.
func (c *Cluster) Watch(ctx context.Context) *Cluster {
	changed := make(chan struct{}, 1)
	watching := c.reading(func(client *kube.Client) *kube.Client { return client.Watching(ctx, changed) })
	watching.changed = changed
	return watching
}

func (c *Cluster) reading(derive func(*kube.Client) *kube.Client) *Cluster {
	derived := *c
	derived.remembers, derived.Client = true, sync.OnceValues(func() (*kube.Client, error) {
		client, err := c.Client()
		if err != nil {
			return nil, err
		}
		return derive(client), nil
	})
	return &derived
}

// shortestGap keeps a busy cluster from being judged, or redrawn, without pause.
const shortestGap = 100 * time.Millisecond

// AwaitChange returns when something that the view has read may have changed, or at the latest after longest.
func (c *Cluster) AwaitChange(ctx context.Context, longest time.Duration) {
	frame, end := context.WithTimeout(ctx, longest)
	var waiting sync.WaitGroup
	waiting.Go(func() {
		defer end()
		c.coordinators.await(frame)
	})
	select {
	case <-c.changed:
	case <-frame.Done():
	}
	end()
	waiting.Wait()
	select {
	case <-time.After(shortestGap):
	case <-ctx.Done():
	}
}

// HomeNamespace is where a name with no namespace is looked for, as kubectl would.
func (c *Cluster) HomeNamespace() string { return cmp.Or(c.Namespace, c.DefaultNamespace, "default") }

// Filter reads WORKLOAD or NAMESPACE/WORKLOAD, or "" for all. If the caller has named no namespace, it matches in every one.
func (c *Cluster) Filter(arg string) status.Filter {
	if namespace, name, ok := strings.Cut(arg, "/"); ok {
		return status.Filter{Namespace: namespace, Name: name}
	}
	return status.Filter{Namespace: c.Namespace, Name: arg}
}

// One is Filter for exactly one workload.
func (c *Cluster) One(arg string) status.Filter {
	filter := c.Filter(arg)
	filter.Namespace = cmp.Or(filter.Namespace, c.HomeNamespace())
	return filter
}

// Load lists a namespace, or with "" all. A nil config stands for the view's own.
func (c *Cluster) Load(ctx context.Context, namespace string, cfg *config.Config) (*standalone.Cluster, error) {
	client, err := c.Client()
	if err == nil && cfg == nil {
		cfg, err = c.Config()
	}
	if err != nil {
		return nil, err
	}
	return standalone.Load(ctx, client, namespace, cfg)
}
