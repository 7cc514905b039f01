package kubecache

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
)

const probeTimeout = 15 * time.Second

// ScaleInfoCache caches objects of any kind, for as long as the kind is needed.
// Every kind is optional: one that cannot be read is simply unknown.
type ScaleInfoCache struct {
	ctx        context.Context
	client     *kube.Client
	namespaces []string
	on         *ScaleInfoHandlers
	signs      *installSigns

	mu    sync.Mutex
	kinds map[schema.GroupKind]*scaleInfoKind
	needs needs
}

// ScaleInfoHandlers hear of changes.
type ScaleInfoHandlers struct {
	// Object has nil for old or now if the object is new or deleted.
	Object func(old, now *kube.ScaleInfo)
	// Kind hears that a kind became readable, with nil, or why it is not.
	Kind func(kind schema.GroupKind, err error)
}

type scaleInfoKind struct {
	table    *Table[*kube.ScaleInfo]
	resource kube.Resource
	stop     context.CancelFunc
}

// ScaleInfoCache returns an empty cache for the same namespaces, which lives until ctx
// ends. With no handlers each kind is listed once; with no client it holds only what is Put.
func (c *Cache) ScaleInfoCache(ctx context.Context, on *ScaleInfoHandlers) *ScaleInfoCache {
	return &ScaleInfoCache{ctx: ctx, client: c.client, namespaces: c.namespaces, on: on, signs: &c.signs, kinds: map[schema.GroupKind]*scaleInfoKind{}, needs: newNeeds()}
}

// FromFiles says that there is no cluster to read.
func (o *ScaleInfoCache) FromFiles() bool { return o.client == nil }

func (o *ScaleInfoCache) add(kind schema.GroupKind) *scaleInfoKind {
	k := &scaleInfoKind{table: newTable[*kube.ScaleInfo](nil)}
	o.kinds[kind] = k
	return k
}

// Put stores an object that was read from a file.
func (o *ScaleInfoCache) Put(object *kube.ScaleInfo) {
	o.mu.Lock()
	defer o.mu.Unlock()
	kind := object.Ref().GroupKind()
	if o.kinds[kind] == nil {
		o.add(kind)
	}
	o.kinds[kind].table.Put(object)
}

// Need replaces the kinds that a namespace needs, or with "" those that are always
// needed. It says whether it has begun to read one.
func (o *ScaleInfoCache) Need(namespace string, kinds sets.Set[schema.GroupKind]) (begun bool) {
	if o.FromFiles() {
		return false
	}
	o.mu.Lock()
	kinds = kinds.Clone().Delete(kube.DeploymentKind)
	if namespace != "" && !o.needs.by[namespace].IsSuperset(kinds) {
		o.signs.note()
	}
	change := o.needs.set(namespace, kinds)
	for _, kind := range change.stop {
		o.kinds[kind].stop()
		delete(o.kinds, kind)
	}
	for _, kind := range change.start {
		o.start(kind)
	}
	o.mu.Unlock()
	if o.on != nil {
		for _, kind := range change.turnedAway {
			o.on.Kind(kind, ErrTooManyKinds)
		}
	}
	return len(change.start) > 0
}

func (o *ScaleInfoCache) start(kind schema.GroupKind) {
	k := o.add(kind)
	ctx, stop := context.WithCancel(o.ctx)
	k.stop = stop
	for _, namespace := range o.namespaces {
		if o.on == nil {
			k.table.setUnread(namespace, o.load(ctx, kind, k, namespace))
		} else {
			o.watch(ctx, kind, k, namespace)
		}
	}
}

// TurnedAway counts the kinds that are needed, and not read for lack of room.
func (o *ScaleInfoCache) TurnedAway() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.needs.waiting)
}

func (o *ScaleInfoCache) load(ctx context.Context, kind schema.GroupKind, k *scaleInfoKind, namespace string) (err error) {
	if k.resource, err = o.client.Resolve(ctx, kind); err != nil {
		return err
	}
	return k.table.load(ctx, o.client.ScaleInfos(k.resource), []string{namespace})
}

func (o *ScaleInfoCache) watch(ctx context.Context, kind schema.GroupKind, k *scaleInfoKind, namespace string) {
	(&optional[*kube.ScaleInfo]{
		informer: informer[*kube.ScaleInfo]{
			table: k.table, name: kind.String(), namespace: namespace, changed: o.on.Object,
			unreadChanged: func(err error) { o.on.Kind(kind, err) },
		},
		find: func(ctx context.Context) (kube.Source[*kube.ScaleInfo], error) {
			return o.find(ctx, kind, k, namespace)
		},
		beforeRetry: func(ctx context.Context, err error) {
			if errors.Is(err, kube.ErrNotServed) && !o.ledTo(kind) {
				o.signs.await(ctx)
			}
		},
	}).start(ctx)
}

// find asks discovery at each try, since a CRD may come back with another version.
func (o *ScaleInfoCache) find(ctx context.Context, kind schema.GroupKind, k *scaleInfoKind, namespace string) (from kube.Source[*kube.ScaleInfo], err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	resource, err := o.client.Resolve(ctx, kind)
	if err != nil {
		return from, err
	}
	o.mu.Lock()
	k.resource = resource
	o.mu.Unlock()
	from = o.client.ScaleInfos(resource)
	return from, from.Probe(ctx, namespace)
}

// ledTo says that an object of some namespace is why a kind is needed.
func (o *ScaleInfoCache) ledTo(kind schema.GroupKind) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.needs.users[kind] > 1 || !o.needs.by[""].Has(kind)
}

// List returns a namespace's objects, or with "" all. A kind is absent unless it can be read.
func (o *ScaleInfoCache) List(namespace string) map[schema.GroupKind][]*kube.ScaleInfo {
	o.mu.Lock()
	defer o.mu.Unlock()
	found := map[schema.GroupKind][]*kube.ScaleInfo{}
	for kind, k := range o.kinds {
		if k.table.Unread(namespace) == nil {
			found[kind] = k.table.List(namespace)
		}
	}
	return found
}

// Unread says, for each needed kind that cannot be read, why.
func (o *ScaleInfoCache) Unread() map[schema.GroupKind]error {
	o.mu.Lock()
	defer o.mu.Unlock()
	causes := map[schema.GroupKind]error{}
	for kind, k := range o.kinds {
		if err := k.table.Unread(""); err != nil {
			causes[kind] = err
		}
	}
	for _, kind := range o.needs.waiting {
		causes[kind] = ErrTooManyKinds
	}
	return causes
}

// UnreadIn says why a needed kind cannot be read in a namespace, or nil.
func (o *ScaleInfoCache) UnreadIn(namespace string, kind schema.GroupKind) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if k := o.kinds[kind]; k != nil {
		return k.table.Unread(namespace)
	}
	return nil
}

// Namespaces lists those that have an object, or need a kind.
func (o *ScaleInfoCache) Namespaces() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	var all []string
	for namespace := range o.needs.by {
		if namespace != "" {
			all = append(all, namespace)
		}
	}
	for _, k := range o.kinds {
		all = append(all, k.table.Namespaces()...)
	}
	return all
}

// ResourceOf returns the resource of a built-in kind, or of one that is being read.
func (o *ScaleInfoCache) ResourceOf(kind schema.GroupKind) (kube.Resource, error) {
	switch kind {
	case kube.DeploymentKind:
		return kube.DeploymentResource, nil
	case kube.HPAKind:
		return kube.HPAResource, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if k := o.kinds[kind]; k != nil && !k.resource.Empty() {
		return k.resource, nil
	}
	return kube.Resource{}, fmt.Errorf("%s: %w", kind, kube.ErrNotServed)
}
