package kube

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// targetKey indexes autoscalers by their target's [Rollable.Key].
func targetKey(h *HPA) string {
	if target := h.Target(); target.GroupKind() == StatefulSetKind {
		return OwnerKey(target.Kind, target.Name)
	}
	return h.Slot()
}

// IsKedas says that an HPA is kept by KEDA for a ScaledObject that the cache has.
func (c *Cache) IsKedas(h *HPA) bool {
	return h.ofKeda() && c.ScaledObjects.Get(h.Namespace, h.Controller.Name) != nil
}

// Autoscalers lists those of a namespace, or with "" of all, with each ScaledObject in place of its HPA.
func (c *Cache) Autoscalers(namespace string) []*HPA {
	return append(slices.DeleteFunc(c.HPAs.List(namespace), c.IsKedas), c.ScaledObjects.List(namespace)...)
}

// TargetOf returns the Deployment or StatefulSet that an autoscaler scales, or nil.
func (c *Cache) TargetOf(h *HPA) *Rollable {
	if d := c.Deployments.Get(h.Namespace, h.Slot()); d != nil {
		return new(d.Rollable(nil))
	}
	if target := h.Target(); target.GroupKind() == StatefulSetKind {
		return c.StatefulSets.Get(h.Namespace, target.Name)
	}
	return nil
}

// LoadAutoscalers fills the cache once, with nothing else.
func (c *Cache) LoadAutoscalers(ctx context.Context) error {
	var group errgroup.Group
	group.Go(func() error { return c.HPAs.load(ctx, c.client.hpas(), c.namespaces) })
	group.Go(func() error {
		if err := c.ScaledObjects.load(ctx, c.client.scaledObjects(), c.namespaces); !outOfReach(err) {
			return err
		}
		return nil
	})
	return c.client.Explain(group.Wait())
}
