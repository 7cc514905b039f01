package kubecache

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// watchScaledObjects counts as filled once they are listed or known to be out of
// reach. A paused one has no HPA, so nothing else shows that it exists.
func (c *Cache) watchScaledObjects(ctx context.Context, namespace string, changed func(old, now *kube.HPA), filled func()) {
	watch := func() error {
		i := &informer[*kube.HPA]{table: c.ScaledObjects, from: c.client.ScaledObjects(), namespace: namespace, changed: changed}
		return i.runWhileInReach(ctx, "scaledobjects", filled)
	}
	c.hints.keepWatching(ctx, watch, func(err error) (canWait bool) {
		if apierrors.IsNotFound(err) {
			c.ScaledObjects.replace(namespace, nil, changed)
		}
		filled()
		return len(c.ScaledObjects.List(namespace)) == 0 && !slices.ContainsFunc(c.HPAs.List(namespace), (*kube.HPA).OfKeda)
	})
}
