package coordinator

import (
	"context"

	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/controller"
	"github.com/handover-dev/handover/internal/guards/patrol"
	"github.com/handover-dev/handover/internal/rollouts/watcher"
)

// controllers has one line for each controller that runs beside the handovers.
var controllers = []controller.New{
	patrol.New,
	watcher.New,
}

// makeControllers returns the handlers that tell the handovers of a change, and then each controller.
func (c *coordinator) makeControllers(ctx context.Context) kubecache.Handlers {
	c.troubles.Changed = func(namespace, target string) {
		c.enqueue(c.catalog.KeysOf(namespace, target)...)
		c.targetChanged(namespace, target)
	}
	host := controller.Host{
		Client: c.client, Cache: c.cache, Catalog: c.catalog, Latest: c.latest, Metrics: c.metrics, Log: c.Log, DryRun: c.DryRun,
		Shard: c.Selector, Troubles: &c.troubles, Event: c.events.on, WhileLeading: c.whileLeading,
		Denied: func(resource string) { c.denied(ctx, resource) },
	}
	handlers := c.handlers()
	handlers.Denied = host.Denied
	for _, newController := range controllers {
		made := newController(ctx, host)
		c.controllers = append(c.controllers, made)
		handlers = joinHandlers(handlers, made.Handlers())
	}
	return handlers
}

// joinHandlers calls first and then second, which may have gaps.
func joinHandlers(first, second kubecache.Handlers) kubecache.Handlers {
	both := kubecache.Handlers{
		Deployment:   join(first.Deployment, second.Deployment),
		ReplicaSet:   join(first.ReplicaSet, second.ReplicaSet),
		HPA:          join(first.HPA, second.HPA),
		ScaledObject: join(first.ScaledObject, second.ScaledObject),
		Service:      join(first.Service, second.Service),
		Rollable:     join(first.Rollable, second.Rollable),
		Denied:       first.Denied,
		Owner:        first.Owner,
	}
	if second.Denied != nil {
		both.Denied = func(resource string) {
			first.Denied(resource)
			second.Denied(resource)
		}
	}
	if second.Owner != nil {
		both.Owner = func(namespace, name string) {
			first.Owner(namespace, name)
			second.Owner(namespace, name)
		}
	}
	return both
}

func join[T cached](first, second func(old, now *T)) func(old, now *T) {
	if second == nil {
		return first
	}
	return func(old, now *T) {
		first(old, now)
		second(old, now)
	}
}
