package kubecache

import (
	"context"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// WatchEvents returns a table of the Events that may explain a namespace's rollouts, indexed by
// the UID of their object. It is kept current until ctx ends.
func (c *Cache) WatchEvents(ctx context.Context, namespace string, changed func(), denied func(resource string)) *Table[*kube.Event] {
	table := newTable(func(e *kube.Event) string { return e.About })
	(&optional[*kube.Event]{informer: informer[*kube.Event]{
		table: table, from: c.client.Events(), name: "events", namespace: namespace, denied: denied,
		changed: func(_, _ *kube.Event) { changed() }, unreadChanged: func(error) { changed() },
	}}).start(ctx)
	return table
}
