// Package coordinator runs handovers: it watches the cluster and, for each
// workload that changes, observes, decides, persists and acts.
//
// [Run] is all of `handover run`, and an operator can call it in its own process.
// docs/operators.md says what to pass.
package coordinator

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/handover-dev/handover/internal/clients/election"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/controller"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/metrics"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/version"
	"github.com/handover-dev/handover/store"
)

const (
	// workers mostly wait for the API server, so there are many: one slow
	// workload must not hold up another.
	workers = 64
	// requestTimeout bounds a pass's reads, and each write.
	requestTimeout = 15 * time.Second
	firstRetry     = 10 * time.Millisecond
	// longestRetry is short because a failed write may be the one that resumes an HPA.
	longestRetry = 5 * time.Second
)

type coordinator struct {
	Options
	client   *kube.Client
	cache    *kubecache.Cache
	catalog  *workload.Catalog
	queue    workqueue.TypedRateLimitingInterface[workload.Key]
	latest   *status.Latest
	metrics  *metrics.Metrics
	events   *events
	election *election.Election
	clock    clock
	doubts   *doubts
	scope    scope
	store    atomic.Pointer[store.Store]
	ready    atomic.Bool
	// controllers run beside the handovers.
	controllers []controller.Controller
	troubles    controller.Troubles

	// term is nil on a standby. Each pass holds termMu for reading, so a term
	// is over only when no pass of it is.
	termMu sync.RWMutex
	term   *term
	fence  fence

	entriesMu sync.Mutex
	entries   map[workload.Key]*entry
	// files is the store's file that the entries were last saved to.
	files atomic.Int64
	// storeTold keeps an older word on the store from overtaking a newer one.
	storeTold sync.Mutex
	// rulesDue has a value when the rules may match otherwise than before.
	rulesDue chan struct{}
}

// Run coordinates until ctx ends. It returns an error only if it cannot start.
// It changes no setting of the process, and may be called again after it has returned.
func Run(ctx context.Context, options Options) error {
	options, err := options.complete()
	if err != nil {
		return err
	}
	if options.Sidecar {
		return runAsSidecar(ctx, options)
	}
	file, cfg, err := openConfig(options.ConfigFile)
	if err != nil {
		return err
	}
	defer file.Close()
	c, err := newCoordinator(options, cfg)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.openStore(); err != nil {
		return err
	}
	defer c.closeStore()
	address, stopServing, err := c.serve()
	if err != nil {
		return err
	}
	defer stopServing()
	if err := c.probe(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	return c.run(ctx, address, file)
}

func newCoordinator(options Options, cfg *config.Config) (*coordinator, error) {
	c := &coordinator{
		Options: options, latest: status.NewLatest(options.Name), clock: newClock(), entries: map[workload.Key]*entry{},
		rulesDue: make(chan struct{}, 1), doubts: &doubts{raised: make(chan struct{}, 1)}, scope: scope{unreadable: map[string]bool{}},
	}
	c.Cluster = rest.CopyConfig(options.Cluster)
	c.Cluster.Wrap(c.doubts.wrap)
	cluster := rest.CopyConfig(c.Cluster)
	cluster.Wrap(c.fence.wrap)
	var err error
	if c.client, err = kube.NewClient(cluster); err != nil {
		return nil, err
	}
	c.cache = kubecache.New(c.client, options.Namespaces)
	c.changeScope(func(*scope) {})
	c.catalog = workload.NewShard(c.cache, cfg, c.Selector)
	c.queue = workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[workload.Key](firstRetry, longestRetry))
	c.metrics = metrics.New(c.latest, c.storeHealth, c.queue.Len)
	if c.Registerer != nil {
		if err := c.Registerer.Register(c.metrics); err != nil {
			c.queue.ShutDown()
			return nil, fmt.Errorf("Options.Registerer refuses Handover's metrics: %w; give each coordinator a label of its own with prometheus.WrapRegistererWith", err)
		}
	}
	return c, nil
}

func (c *coordinator) close() {
	c.queue.ShutDown()
	if c.Registerer != nil {
		c.Registerer.Unregister(c.metrics)
	}
}

func (c *coordinator) probe(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := c.cache.Probe(limited); ctx.Err() == nil {
		return err
	}
	return nil
}

func (c *coordinator) run(ctx context.Context, address string, file *config.File) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c.events = newEvents(c.client, c.Name)
	defer c.events.stop()
	select {
	case <-c.cache.Watch(ctx, c.makeControllers(ctx)):
	case <-ctx.Done():
		return nil
	}
	c.changeScope(func(s *scope) { s.filled = true })
	var running sync.WaitGroup
	defer running.Wait()
	defer c.queue.ShutDown()
	defer stop() // the controllers end with ctx, also when the election fails
	startWorkers := sync.OnceFunc(func() {
		for _, other := range c.controllers {
			running.Go(other.Run)
		}
		for range workers {
			running.Go(func() { c.work(ctx) })
		}
		c.enqueueAll()
		c.ready.Store(true)
	})
	c.Log.Info().Str("version", version.String()).Str("listen", address).Strs("namespaces", c.Namespaces).Msg("started")
	go c.reportUnmatchedRules(ctx)
	go c.watchStoreHealth(ctx)
	go c.watchReach(ctx)
	if file != nil {
		go c.reloadConfig(ctx, file)
	}
	if c.LeaseNamespace == "" || c.DryRun {
		c.lead(ctx, startWorkers)
	} else if err := c.elect(ctx, address, startWorkers); err != nil {
		return err
	}
	c.Log.Info().Msg("stopped")
	return nil
}

func (c *coordinator) campaign(ctx context.Context, address string, startWorkers func()) error {
	// The Lease has a client of its own: no fence, and no queue behind workloads.
	leases, err := kube.NewClient(c.Cluster)
	if err != nil {
		return err
	}
	self := election.Self(address).Watching(c.Namespaces, c.Selector.String())
	rivals := election.WatchRivals(ctx, leases.Typed, c.Name)
	defer rivals.Stop()
	self.CannotSeeRivals = rivals == nil
	c.election = election.New(leases.Typed, c.LeaseNamespace, c.Name, self, c.LeaseDuration)
	return c.election.RunAmong(ctx, rivals, election.Callbacks{
		Lead:    func(ctx context.Context) { c.lead(ctx, startWorkers) },
		Standby: startWorkers,
		StandBack: func(why string) {
			if c.latest.SetStandsBack(why); why != "" {
				c.Log.Warn().Msg(why)
				startWorkers()
			}
		},
	})
}

func (c *coordinator) work(ctx context.Context) {
	for {
		key, over := c.queue.Get()
		if over {
			return
		}
		t := c.currentTerm()
		if err := c.reconcile(ctx, key); err != nil {
			c.metrics.Retried()
			c.queue.AddRateLimited(key)
		} else {
			c.queue.Forget(key)
		}
		if t != nil {
			t.first.made(key)
		}
		c.queue.Done(key)
	}
}
