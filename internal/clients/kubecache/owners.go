package kubecache

import (
	"cmp"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// Owner returns a custom resource that controls a Deployment: nil if it does not exist, or why that is unknown.
// A resource is read from when it is first asked for, so its CRD may arrive later, and we need no right to read CRDs.
func (c *Cache) Owner(resource kube.Resource, namespace, name string) (*kube.Custom, error) {
	table := c.ownersOf(resource)
	if err := table.Unread(namespace); err != nil {
		return nil, err
	}
	return table.Get(namespace, name), nil
}

func (c *Cache) ownersOf(resource kube.Resource) *Table[*kube.Custom] {
	c.ownersMu.Lock()
	defer c.ownersMu.Unlock()
	if table := c.owners[resource]; table != nil {
		return table
	}
	table, from := newTable[*kube.Custom](nil), c.client.Customs(resource)
	c.owners[resource] = table
	for _, namespace := range c.namespaces {
		if c.ownerChanged == nil {
			_ = table.load(c.ctx, from, []string{namespace}) // the table keeps the error
			continue
		}
		(&informer[*kube.Custom]{
			table: table, from: from, name: resource.GroupResource().String(), namespace: namespace,
			changed:       func(old, now *kube.Custom) { c.ownerChanged(cmp.Or(now, old).Namespace, cmp.Or(now, old).Name) },
			unreadChanged: func(error) { c.ownerChanged(namespace, "") },
		}).start(c.ctx)
	}
	return table
}
