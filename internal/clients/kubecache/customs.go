package kubecache

import (
	"context"
	"sync"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// Customs caches custom resources. A kind is watched from when it is first asked
// for, so a CRD may be missing, or arrive later, with no right to read CRDs.
type Customs struct {
	client     *kube.Client
	namespaces []string
	ctx        context.Context
	// changed is nil in a cache that is loaded once.
	changed func(resource kube.Resource, namespace, name string)

	mu    sync.Mutex
	kinds map[kube.Resource]*customKind
}

type customKind struct {
	table  *Table[*kube.Custom]
	unread unread
}

// Table returns the objects of a kind, or why they are unknown in a namespace.
func (c *Customs) Table(resource kube.Resource, namespace string) (*Table[*kube.Custom], error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kind := c.kinds[resource]
	if kind == nil {
		kind = &customKind{table: newTable[*kube.Custom](nil), unread: unread{}}
		c.kinds[resource] = kind
		for _, watched := range c.namespaces {
			c.start(resource, kind, watched)
		}
	}
	return kind.table, kind.unread.in(namespace)
}

func (c *Customs) start(resource kube.Resource, kind *customKind, namespace string) {
	from := c.client.Customs(resource)
	if c.changed == nil {
		kind.unread[namespace] = kind.table.load(c.ctx, from, []string{namespace})
		return
	}
	kind.unread[namespace] = kube.ErrNotListed
	i := &informer[*kube.Custom]{table: kind.table, from: from, namespace: namespace}
	i.changed = func(old, now *kube.Custom) {
		if now == nil {
			now = old
		}
		c.changed(resource, now.Namespace, now.Name)
	}
	// After the first list, a failing one leaves the table as it was: an owner that
	// seemed deleted would release its workload.
	i.listed = func(err error) {
		c.mu.Lock()
		was := kind.unread[namespace]
		if was != nil {
			kind.unread[namespace] = err
		}
		c.mu.Unlock()
		if was != nil && (err == nil || err.Error() != was.Error()) {
			c.changed(resource, namespace, "")
		}
	}
	go i.run(c.ctx, resource.GroupResource().String())
}
