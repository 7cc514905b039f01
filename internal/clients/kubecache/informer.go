package kubecache

import (
	"context"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// informer keeps a table current through client-go's reflector, which brings
// the relists, bookmarks and back-off. A stock informer would hold its first
// list whole before trimming it; this one trims each page as it arrives.
type informer[T kube.Object] struct {
	table     *Table[T]
	from      kube.Source[T]
	namespace string
	// changed hears of each change; old or now is nil for a new or deleted object.
	changed func(old, now T)
	// listed hears of each list, with nil when it is in the table.
	listed func(error)

	// pending passes a list from List to Replace, in the reflector's own turn.
	pending atomic.Pointer[[]T]
}

func (i *informer[T]) run(ctx context.Context, name string) {
	options := cache.ReflectorOptions{Name: name, TypeDescription: name}
	cache.NewReflectorWithOptions(listWatch{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			items, version, err := i.from.ListWithVersion(ctx, i.namespace)
			if err != nil {
				i.listed(err)
				return nil, err
			}
			i.pending.Store(&items)
			return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: version}}, nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return i.from.Watch(ctx, i.namespace, options)
		},
	}}, nil, i, options).RunWithContext(ctx)
}

type listWatch struct{ *cache.ListWatch }

// IsWatchListSemanticsUnSupported keeps the reflector on paged lists, which
// every supported Kubernetes serves.
func (listWatch) IsWatchListSemanticsUnSupported() bool { return true }

// The methods below are cache.ReflectorStore, whose signatures are untyped.

func (i *informer[T]) Add(whole any) error { return i.Update(whole) }

func (i *informer[T]) Update(whole any) error {
	var none T
	if item := i.from.Trim(whole.(runtime.Object)); item != none {
		i.changed(i.table.Put(item), item)
	}
	return nil
}

func (i *informer[T]) Delete(whole any) error {
	var none T
	item := i.from.Trim(whole.(runtime.Object))
	if item == none {
		return nil
	}
	if old := i.table.remove(item); old != none {
		i.changed(old, none)
	}
	return nil
}

func (i *informer[T]) Replace([]any, string) error {
	i.table.replace(i.namespace, *i.pending.Swap(nil), i.changed)
	i.listed(nil)
	return nil
}

func (i *informer[T]) Resync() error { return nil }

// watchAll starts an informer for each namespace, and counts filled down as
// each has its first list.
func watchAll[T kube.Object](ctx context.Context, name string, table *Table[T], from kube.Source[T], namespaces []string, changed func(old, now T), denied func(resource string), filled *countdown) {
	for _, namespace := range namespaces {
		done := filled.add()
		i := &informer[T]{table: table, from: from, namespace: namespace, changed: changed, listed: func(err error) {
			if err == nil {
				done()
			} else if apierrors.IsForbidden(err) {
				denied(name)
			}
		}}
		go i.run(ctx, name)
	}
}

// countdown closes zero when all that was added is done.
type countdown struct {
	left atomic.Int32
	zero chan struct{}
}

func (c *countdown) add() (done func()) {
	c.left.Add(1)
	return sync.OnceFunc(func() {
		if c.left.Add(-1) == 0 {
			close(c.zero)
		}
	})
}
