package kubecache

import (
	"context"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// retries sets how late a new CRD or right is noticed.
var retries = wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Steps: math.MaxInt, Cap: 8 * time.Second}

// optional is an informer for a kind that may be missing, or forbidden. It then empties its table and
// tries again. Left to itself, the reflector would log each try and wait up to a minute between them.
type optional[T kube.Object] struct {
	informer[T]
	// find, unless it is nil, gives the source before each try.
	find func(context.Context) (kube.Source[T], error)
	// keepIfForbidden leaves the table as it was when the right is taken away.
	keepIfForbidden bool
	// beforeRetry, unless it is nil, may put off the try that follows an error.
	beforeRetry func(context.Context, error)
}

// start watches until ctx ends.
func (o *optional[T]) start(ctx context.Context) {
	o.expectList()
	var last error
	go func() {
		_ = retries.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) { // it ends only with ctx
			if last != nil && o.beforeRetry != nil {
				o.beforeRetry(ctx, last)
			}
			if last = o.try(ctx); ctx.Err() != nil {
				return true, ctx.Err()
			}
			if o.setUnread(last); !o.keepIfForbidden || !apierrors.IsForbidden(last) {
				o.table.replace(o.namespace, nil, o.changed)
			}
			return false, nil
		})
	}()
}

// try watches for as long as the kind is in reach, and returns why it no longer is.
func (o *optional[T]) try(ctx context.Context) (err error) {
	if o.find != nil {
		if o.from, err = o.find(ctx); err != nil {
			return err
		}
	}
	ctx, stop := context.WithCancelCause(klog.NewContext(ctx, klog.Logger{}))
	defer stop(nil)
	o.reflect(ctx, func(err error) {
		if kube.OutOfReach(err) {
			stop(err)
		}
	})
	return context.Cause(ctx)
}

// OnItsWay says that a [Table.Unread] is no verdict yet: the first list has still to arrive.
func OnItsWay(unread error) bool { return unread != nil && !kube.OutOfReach(unread) }
