package kubecache

import (
	"context"
	"errors"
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
	name      string
	namespace string
	// changed hears of each change; old or now is nil for a new or deleted object.
	changed func(old, now T)
	// unreadChanged, unless it is nil, hears when [Table.Unread] has a new answer.
	unreadChanged func(error)
	// denied, unless it is nil, hears the name at each try that fails for want of a right.
	denied func(resource string)

	// unread is what the table was last told.
	unread error
	// pending passes a list from List to Replace, in the reflector's own turn.
	pending atomic.Pointer[[]T]
}

// start watches until ctx ends. After the first list, a failing one leaves the table
// as it was: an object that seemed deleted would release its workload.
func (i *informer[T]) start(ctx context.Context) {
	i.expectList()
	go i.reflect(ctx, func(error) {})
}

func (i *informer[T]) expectList() {
	i.unread = kube.ErrNotListed
	i.table.setUnread(i.namespace, i.unread)
}

// reflect runs the reflector until ctx ends. Failed hears of each list that fails.
func (i *informer[T]) reflect(ctx context.Context, failed func(error)) {
	options := cache.ReflectorOptions{Name: i.name, TypeDescription: i.name}
	from := i.from
	cache.NewReflectorWithOptions(listWatch{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			items, version, err := from.ListWithVersion(ctx, i.namespace)
			if err != nil {
				if ctx.Err() == nil {
					i.listFailed(err)
					failed(err)
				}
				return nil, err
			}
			i.pending.Store(&items)
			return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: version}}, nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return from.Watch(ctx, i.namespace, options)
		},
	}}, nil, i, options).RunWithContext(ctx)
}

func (i *informer[T]) listFailed(err error) {
	if i.unread != nil {
		i.setUnread(err)
	}
	if i.denied != nil && apierrors.IsForbidden(err) {
		i.denied(i.name)
	}
}

func (i *informer[T]) setUnread(err error) {
	was := i.unread
	i.unread = err
	i.table.setUnread(i.namespace, err)
	if i.unreadChanged != nil && !sameCause(was, err) {
		i.unreadChanged(err)
	}
}

// sameCause goes by the sort of error, since the text of a network error differs at each try.
func sameCause(a, b error) bool {
	return (a == nil) == (b == nil) && apierrors.ReasonForError(a) == apierrors.ReasonForError(b) &&
		errors.Is(a, kube.ErrNotListed) == errors.Is(b, kube.ErrNotListed) && errors.Is(a, kube.ErrNotServed) == errors.Is(b, kube.ErrNotServed)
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
		return nil
	}
	// It may have been of use until now.
	return i.Delete(whole)
}

func (i *informer[T]) Delete(whole any) error {
	var none T
	object := whole.(metav1.Object)
	if old := i.table.remove(&kube.Meta{Namespace: object.GetNamespace(), Name: object.GetName()}); old != none {
		i.changed(old, none)
	}
	return nil
}

func (i *informer[T]) Replace([]any, string) error {
	i.table.replace(i.namespace, *i.pending.Swap(nil), i.changed)
	i.setUnread(nil)
	return nil
}

func (i *informer[T]) Resync() error { return nil }
