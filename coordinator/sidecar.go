package coordinator

import (
	"context"
	"sync"

	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/metrics"
	"github.com/handover-dev/handover/internal/process/retry"
)

// runAsSidecar is Run with each step of the start repeated until it works. A
// container that exits makes its whole pod unready, the operator's webhook included.
func runAsSidecar(ctx context.Context, options Options) error {
	var c *coordinator
	if !retry.Until(ctx, options.Log, func() (err error) {
		c, err = newCoordinator(options, &config.Config{})
		return err
	}) {
		return nil
	}
	defer c.close()
	// The server comes first, so that its metrics can tell of the other steps.
	address, stopServing := c.serveWhenPossible(ctx)
	defer stopServing()
	// Going on with no config would release its workloads and delete its declared HPAs.
	file, ok := c.awaitConfig(ctx)
	defer file.Close()
	if !ok || !c.insist(ctx, metrics.StepStore, c.openStore) {
		return nil
	}
	defer c.closeStore()
	if !c.insist(ctx, metrics.StepCluster, func() error { return c.probe(ctx) }) || ctx.Err() != nil {
		return nil
	}
	return c.run(ctx, address, file)
}

// insist repeats a step until it works, and returns false if ctx ends first.
func (c *coordinator) insist(ctx context.Context, step metrics.Step, try func() error) bool {
	return retry.Until(ctx, c.Log.With().Str("step", string(step)).Logger(), func() error {
		err := try()
		c.metrics.Blocked(step, err != nil)
		return err
	})
}

func (c *coordinator) awaitConfig(ctx context.Context) (file *config.File, ok bool) {
	ok = c.insist(ctx, metrics.StepConfig, func() error {
		opened, cfg, err := openConfig(c.ConfigFile)
		c.metrics.ConfigRead(err)
		if err != nil {
			return err
		}
		file = opened
		c.catalog.Configure(cfg)
		return nil
	})
	return file, ok
}

// serveWhenPossible does not wait for a busy port, since handovers need none.
func (c *coordinator) serveWhenPossible(ctx context.Context) (address string, stop func()) {
	if address, stop, err := c.serve(); err == nil {
		return address, stop
	}
	ctx, cancel := context.WithCancel(ctx)
	var trying sync.WaitGroup
	trying.Go(func() {
		var stop func()
		if retry.Until(ctx, c.Log, func() (err error) { _, stop, err = c.serve(); return err }) {
			c.Log.Info().Str("listen", c.Listen).Msg("listening")
			<-ctx.Done()
			stop()
		}
	})
	return c.Listen, func() { cancel(); trying.Wait() }
}

// elect campaigns until ctx ends. Only a sidecar outlasts a Lease that is refused.
func (c *coordinator) elect(ctx context.Context, address string, startWorkers func()) error {
	if !c.Sidecar {
		return c.campaign(ctx, address, startWorkers)
	}
	c.insist(ctx, metrics.StepLease, func() error {
		return c.campaign(ctx, address, func() {
			c.metrics.Blocked(metrics.StepLease, false)
			startWorkers()
		})
	})
	return nil
}
