package kubecache

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// targetKey indexes autoscalers by their target's [kube.Rollable.Key].
func targetKey(h *kube.HPA) string {
	if target := h.Target(); target.GroupKind() == kube.StatefulSetKind {
		return kube.OwnerKey(target.Kind, target.Name)
	}
	return h.Slot()
}

// IsKedas says that an HPA is kept by KEDA for a ScaledObject that the cache has.
func (c *Cache) IsKedas(h *kube.HPA) bool {
	return h.OfKeda() && c.ScaledObjects.Get(h.Namespace, h.Controller.Name) != nil
}

// Autoscalers lists those of a namespace, or with "" of all, with each ScaledObject in place of its HPA.
func (c *Cache) Autoscalers(namespace string) []*kube.HPA {
	return append(slices.DeleteFunc(c.HPAs.List(namespace), c.IsKedas), c.ScaledObjects.List(namespace)...)
}

// TargetOf returns the Deployment or StatefulSet that an autoscaler scales, or nil.
func (c *Cache) TargetOf(h *kube.HPA) *kube.Rollable {
	if d := c.Deployments.Get(h.Namespace, h.Slot()); d != nil {
		return new(d.Rollable(nil))
	}
	if target := h.Target(); target.GroupKind() == kube.StatefulSetKind {
		return c.StatefulSets.Get(h.Namespace, target.Name)
	}
	return nil
}

// LoadAutoscalers fills the cache once, with nothing else but custom resources as they are asked for while ctx lasts.
func (c *Cache) LoadAutoscalers(ctx context.Context) error {
	c.ctx, c.Pods.ctx = ctx, ctx
	var group errgroup.Group
	group.Go(func() error { return c.HPAs.load(ctx, c.client.HPAs(), c.namespaces) })
	group.Go(func() error {
		if err := c.ScaledObjects.load(ctx, c.client.ScaledObjects(), c.namespaces); !kube.OutOfReach(err) {
			return err
		}
		return nil
	})
	return c.client.Explain(group.Wait())
}

// AutoscalersOf returns the HPAs of some slots, with a ScaledObject in place of
// the one that KEDA keeps for it.
func (c *Cache) AutoscalersOf(namespace string, slots ...string) []*kube.HPA {
	found := slices.DeleteFunc(c.HPAs.Find(namespace, slots...), c.IsKedas)
	for _, s := range c.ScaledObjects.Find(namespace, slots...) {
		found = append(found, s.Confirmed(c.HPAs.Get(namespace, s.Keda.HPAName)))
	}
	return found
}

// watchScaledObjects counts as filled once they are listed or known to be out of
// reach. A paused one has no HPA, so nothing else shows that it exists.
func (c *Cache) watchScaledObjects(ctx context.Context, namespace string, changed func(old, now *kube.HPA), filled func()) {
	(&optional[*kube.HPA]{
		informer: informer[*kube.HPA]{
			table: c.ScaledObjects, from: c.client.ScaledObjects(), name: "scaledobjects", namespace: namespace, changed: changed,
			unreadChanged: func(err error) {
				if !OnItsWay(err) {
					filled()
				}
			},
		},
		keepIfForbidden: true,
		beforeRetry: func(ctx context.Context, _ error) {
			if len(c.ScaledObjects.List(namespace)) == 0 && !slices.ContainsFunc(c.HPAs.List(namespace), (*kube.HPA).OfKeda) {
				c.signs.await(ctx)
			}
		},
	}).start(ctx)
}
