package kubecache

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
)

const (
	firstProbeGap = 500 * time.Millisecond
	// longestProbeGap is how late a new CRD or right is noticed, unless the try waits for [hints].
	longestProbeGap = 8 * time.Second
)

// unread holds, by watched namespace, why the objects of an optional kind are unknown.
type unread map[string]error

// in also answers for a cache that watches all namespaces as one.
func (u unread) in(namespace string) error { return cmp.Or(u[""], u[namespace]) }

// outOfReach says that a kind is not installed, or not ours to read.
func outOfReach(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) }

// runWhileInReach is run for an optional kind, and returns why it ended. Left to
// itself, the reflector would log each try and wait up to a minute between them.
func (i *informer[T]) runWhileInReach(ctx context.Context, name string, listed func()) error {
	ctx, stop := context.WithCancelCause(klog.NewContext(ctx, klog.Logger{}))
	defer stop(nil)
	i.listed = func(err error) {
		if err == nil {
			listed()
		} else if outOfReach(err) {
			stop(err)
		}
	}
	i.run(ctx, name)
	return context.Cause(ctx)
}

// keepWatching starts a watch again each time that it ends, until ctx does.
// Lost hears why it ended.
func keepWatching(ctx context.Context, watch func() error, lost func(error)) {
	for gap := firstProbeGap; ; gap = min(2*gap, longestProbeGap) {
		err := watch()
		if ctx.Err() != nil {
			return
		}
		lost(err)
		select {
		case <-time.After(gap):
		case <-ctx.Done():
			return
		}
	}
}
